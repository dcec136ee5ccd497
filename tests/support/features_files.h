// Features files, as the Python client saves them.
#pragma once

#include <zlib.h>

#include <span>
#include <string>
#include <vector>

#include "base/random.h"
#include "features/features_file.h"
#include "features/index_table.h"

namespace sparsefeed::test {

inline std::string little_endian(std::initializer_list<size_t> numbers) {
  std::string bytes;
  for (const size_t number : numbers) {
    for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(number >> shift);
  }
  return bytes;
}

inline std::string name_part(const std::string& name) {
  return little_endian({0, 0, 0, name.size()}) + name;
}

inline std::string table_part(features::FeaturePart::Kind kind, size_t inputs, size_t width,
                              std::span<const int32_t> entries, int compression = 1) {
  uLongf size = ::compressBound(entries.size_bytes());
  std::string packed(size, '\0');
  ::compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
              reinterpret_cast<const Bytef*>(entries.data()), entries.size_bytes(), compression);
  return little_endian({static_cast<size_t>(kind), inputs, width, size}) + packed.substr(0, size);
}

// One entry in `sparseness` has a feature.
inline std::vector<int32_t> random_entries(features::FeaturePart::Kind kind, size_t inputs,
                                           uint64_t sparseness) {
  Random random(inputs);
  std::vector<int32_t> entries(features::FeaturePart{.kind = kind}.entry_count());
  for (int32_t& entry : entries)
    entry = random.below(sparseness) == 0 ? static_cast<int32_t>(random.below(inputs))
                                          : features::kNoFeature;
  return entries;
}

inline std::string features_file(const std::string& parts) {
  const uLong checksum = ::crc32_z(0, reinterpret_cast<const Bytef*>(parts.data()), parts.size());
  return "sparsefeed features\n" + little_endian({1, checksum}) + parts;
}

}  // namespace sparsefeed::test
