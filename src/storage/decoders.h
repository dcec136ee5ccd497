// Bytes that can only be read from front to back.
#pragma once

#include <memory>
#include <span>

#include "storage/file.h"

namespace sparsefeed::formats {

class Decoder {
 public:
  virtual ~Decoder() = default;

  // Gives some bytes, or none at the end. Throws kDamaged, with a cause that needs no file name.
  virtual size_t pull(std::span<uint8_t> out) = 0;
};

// A file as it is. `taken` counts the bytes read from it. Both must outlive the decoder.
std::unique_ptr<Decoder> verbatim(const File& file, uint64_t& taken);

// These two read on through joined files.
std::unique_ptr<Decoder> gunzip(std::unique_ptr<Decoder> input);
std::unique_ptr<Decoder> unzstd(std::unique_ptr<Decoder> input);

// To Latin-1. Other letters mean nothing in any format, and become question marks.
std::unique_ptr<Decoder> from_utf16(std::unique_ptr<Decoder> input, bool big_endian);

}  // namespace sparsefeed::formats
