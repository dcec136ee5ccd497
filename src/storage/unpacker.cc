#include "storage/unpacker.h"

#include <zstd.h>

#include <algorithm>
#include <filesystem>

namespace sparsefeed {
namespace {

using Compression = Wrapping::Compression;
using Encoding = Wrapping::Encoding;

constexpr size_t kHeadBytes = 256;

std::string head_of(const File& stored, Unpacker& unpacker) {
  std::string head(kHeadBytes, '\0');
  head.resize(unpacker.read(stored, {reinterpret_cast<uint8_t*>(head.data()), head.size()}));
  return head;
}

Compression compression_of(std::string_view head) {
  if (head.starts_with("\x1f\x8b\x08")) return Compression::kGzip;
  // pzstd starts with a frame that is to be skipped.
  const bool skippable =
      head.size() >= 4 && (head[0] & 0xf0) == 0x50 && head.substr(1, 3) == "\x2a\x4d\x18";
  return skippable || head.starts_with("\x28\xb5\x2f\xfd") ? Compression::kZstd
                                                           : Compression::kNone;
}

bool is_named_as_compressed(const std::string& name) {
  const std::filesystem::path extension = std::filesystem::path(name).extension();
  return extension == ".gz" || extension == ".GZ" || extension == ".zst" || extension == ".ZST";
}

// FF FE is also how a binary board starts after 1. a4, but its record has units that no text has.
Encoding encoding_of(std::string_view head) {
  const bool big_endian = head.starts_with("\xfe\xff");
  if (!big_endian && !head.starts_with("\xff\xfe")) return Encoding::kBytes;
  for (size_t at = 0; at + 1 < head.size(); at += 2) {
    const char high = head[at + (big_endian ? 0 : 1)];
    const auto low = static_cast<uint8_t>(head[at + (big_endian ? 1 : 0)]);
    if (high == 0 && low < '\t') return Encoding::kBytes;
  }
  return big_endian ? Encoding::kUtf16Big : Encoding::kUtf16Little;
}

std::unique_ptr<Decoder> decoder_for(const Wrapping& wrapping) {
  std::unique_ptr<Decoder> decoder = verbatim();
  if (wrapping.compression == Compression::kGzip) decoder = gunzip(std::move(decoder));
  if (wrapping.compression == Compression::kZstd) decoder = unzstd(std::move(decoder));
  if (wrapping.encoding == Encoding::kBytes) return decoder;
  return from_utf16(std::move(decoder), wrapping.encoding == Encoding::kUtf16Big);
}

}  // namespace

std::optional<Wrapping> Wrapping::of(const File& stored) {
  Wrapping wrapping{.stored_size = stored.size()};
  Unpacker as_stored(wrapping);
  std::string head = head_of(stored, as_stored);
  wrapping.compression = compression_of(head);
  if (wrapping.compression == Compression::kZstd) {
    const uint64_t size = ZSTD_getFrameContentSize(head.data(), head.size());
    if (size != ZSTD_CONTENTSIZE_UNKNOWN && size != ZSTD_CONTENTSIZE_ERROR)
      wrapping.declared_size = size;
  }
  if (wrapping.compression != Compression::kNone) {
    Unpacker trial(wrapping);
    head = head_of(stored, trial);
    // Formats without a magic number can start with those bytes by chance.
    if (trial.fault() && head.empty() && !is_named_as_compressed(stored.name()))
      return std::nullopt;
    wrapping.window_bytes = trial.window_bytes();
  }
  wrapping.encoding = encoding_of(head);
  if (wrapping.compression == Compression::kNone && wrapping.encoding == Encoding::kBytes)
    return std::nullopt;
  return wrapping;
}

std::string Wrapping::name() const {
  if (compression == Compression::kNone) return "UTF-16";
  return std::string(compression == Compression::kGzip ? "gzip" : "zstd") +
         (encoding == Encoding::kBytes ? "" : ", UTF-16");
}

uint64_t Wrapping::least_size(uint64_t taken, uint64_t given) const {
  // Headers, and the framing of what does not compress, add far less than a sixteenth.
  const uint64_t rest = (stored_size - taken) / 16 * 15;
  const uint64_t per_byte = encoding == Encoding::kBytes ? 1 : 2;
  return std::max(given + rest / per_byte, declared_size / per_byte);
}

Unpacker::Unpacker(const Wrapping& wrapping)
    : wrapping_(wrapping), decoder_(decoder_for(wrapping)) {}

size_t Unpacker::read(const File& stored, std::span<uint8_t> out) {
  size_t filled = 0;
  try {
    while (filled < out.size() && !has_ended_) {
      const size_t count = decoder_->pull(stored, out.subspan(filled));
      has_ended_ = count == 0;
      filled += count;
      given_ += count;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    has_ended_ = true;
    fault_ = {stored.name(), given_,
              fmt::format("the {} data breaks off after {} unpacked bytes: {}", wrapping_.name(),
                          given_, error.what())};
  }
  return filled;
}

uint64_t Unpacker::memory_bytes() const {
  return std::min(window_bytes(), given_ * (wrapping_.encoding == Encoding::kBytes ? 1 : 2));
}

}  // namespace sparsefeed
