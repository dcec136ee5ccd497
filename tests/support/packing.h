#pragma once

#include <zstd.h>

#include "base/random.h"
#include "support/files.h"

namespace sparsefeed::test {

inline Bytes zstd_of(const Bytes& bytes) {
  Bytes packed(ZSTD_compressBound(bytes.size()));
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  return packed;
}

// They do not compress.
inline Bytes random_bytes(uint64_t seed, size_t count) {
  Random random(make_key(seed));
  Bytes bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random.below(256));
  return bytes;
}

inline Bytes repeated(const Bytes& bytes, size_t times) {
  Bytes all;
  for (size_t i = 0; i < times; ++i) all.insert(all.end(), bytes.begin(), bytes.end());
  return all;
}

inline Bytes contents_of(const File& file) {
  Bytes bytes(file.size());
  file.read(0, bytes);
  return bytes;
}

}  // namespace sparsefeed::test
