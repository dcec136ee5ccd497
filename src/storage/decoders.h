// Chains of decoders, which give a file's bytes from front to back.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "storage/file.h"

namespace sparsefeed {

class Decoder {
 public:
  virtual ~Decoder() = default;

  // Gives some bytes, or none at the end. Throws kDamaged, with a cause that needs no file name.
  // The file is passed each time so that it need not stay open in between.
  virtual size_t pull(const File& stored, std::span<uint8_t> out) = 0;

  // How many bytes it has read from the file.
  virtual uint64_t taken() const = 0;
  // The most memory that it may fill with what it has decoded, going by the headers so far.
  virtual uint64_t window_bytes() const = 0;
};

std::unique_ptr<Decoder> verbatim();

// Reads up to `bytes` into `head`, and returns a decoder that gives them again and then the rest.
std::unique_ptr<Decoder> peek(const File& stored, std::unique_ptr<Decoder> input, size_t bytes,
                              std::string& head);

// These three read on through joined files, and pass over zero bytes after the last.
std::unique_ptr<Decoder> gunzip(std::unique_ptr<Decoder> input);
std::unique_ptr<Decoder> unzstd(std::unique_ptr<Decoder> input);
std::unique_ptr<Decoder> bunzip2(std::unique_ptr<Decoder> input);

// To Latin-1, a byte for each unit but the marks: blocks are cut from that, so it is part of the
// order. Dashes become hyphens. Other letters mean nothing in any format, and become question
// marks.
std::unique_ptr<Decoder> from_utf16(std::unique_ptr<Decoder> input, bool big_endian);

}  // namespace sparsefeed
