#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "storage/decoders.h"

namespace sparsefeed {

// What lies around a file's contents, as its first bytes tell: gzip, zstd or bzip2, and within that
// or alone, UTF-16 or a tar.
struct Wrapping {
  enum class Compression : uint8_t { kNone, kGzip, kZstd, kBzip2 };
  enum class Encoding : uint8_t { kBytes, kUtf16Little, kUtf16Big, kTar };

  // None for a plain file.
  static std::optional<Wrapping> of(const File& stored);

  // "gzip", "zstd, UTF-16" and the like.
  std::string name() const;

  // A floor under the size of the contents, given how many stored bytes gave how many of theirs.
  uint64_t least_size(uint64_t taken = 0, uint64_t given = 0) const;

  Compression compression = Compression::kNone;
  Encoding encoding = Encoding::kBytes;
  uint64_t stored_size = 0;
  uint64_t declared_size = 0;  // by the first zstd frame; 0 if it does not say
  uint64_t window_bytes = 0;   // of memory, that the first zstd frame asks for
};

// Gives a wrapped file's contents from front to back. Not thread-safe.
class Unpacker {
 public:
  explicit Unpacker(const Wrapping& wrapping);

  // Fills `out`, unless the contents end or a fault ends them. Returns how many bytes it gave.
  size_t read(const File& stored, std::span<uint8_t> out);

  bool has_ended() const { return has_ended_; }
  const std::optional<Damage>& fault() const { return fault_; }

  uint64_t taken() const { return decoder_->taken(); }  // of the stored bytes
  uint64_t given() const { return given_; }
  // The size of the decoder's window, and how much of it has been filled so far.
  uint64_t window_bytes() const { return decoder_->window_bytes(); }
  uint64_t memory_bytes() const;

 private:
  Wrapping wrapping_;
  std::unique_ptr<Decoder> decoder_;
  uint64_t given_ = 0;
  bool has_ended_ = false;
  std::optional<Damage> fault_;
};

}  // namespace sparsefeed
