#include "storage/unpacker.h"

#include <zstd.h>

#include <algorithm>
#include <array>

#include "storage/extensions.h"
#include "storage/tar.h"

namespace sparsefeed {
namespace {

using Compression = Wrapping::Compression;
using Encoding = Wrapping::Encoding;

constexpr size_t kHeadBytes = 512;

std::string head_of(const File& stored, Unpacker& unpacker) {
  std::string head(kHeadBytes, '\0');
  head.resize(unpacker.read(stored, {reinterpret_cast<uint8_t*>(head.data()), head.size()}));
  return head;
}

Compression compression_of(std::string_view head) {
  if (head.starts_with("\x1f\x8b\x08")) return Compression::kGzip;
  const bool has_level = head.size() > 3 && head[3] >= '1' && head[3] <= '9';
  if (head.starts_with("BZh") && has_level) return Compression::kBzip2;
  // pzstd starts with a frame that is to be skipped.
  const bool skippable =
      head.size() >= 4 && (head[0] & 0xf0) == 0x50 && head.substr(1, 3) == "\x2a\x4d\x18";
  return skippable || head.starts_with("\x28\xb5\x2f\xfd") ? Compression::kZstd
                                                           : Compression::kNone;
}

// FF FE is also how a binary board starts after 1. a4, but its record has units that no text has.
Encoding encoding_of(std::string_view head) {
  if (starts_like_tar(head)) return Encoding::kTar;
  head = head.substr(0, 256);
  const bool big_endian = head.starts_with("\xfe\xff");
  if (!big_endian && !head.starts_with("\xff\xfe")) return Encoding::kBytes;
  for (size_t at = 0; at + 1 < head.size(); at += 2) {
    const char high = head[at + (big_endian ? 0 : 1)];
    const auto low = static_cast<uint8_t>(head[at + (big_endian ? 1 : 0)]);
    if (high == 0 && low < '\t') return Encoding::kBytes;
  }
  return big_endian ? Encoding::kUtf16Big : Encoding::kUtf16Little;
}

bool is_utf16(Encoding encoding) {
  return encoding == Encoding::kUtf16Little || encoding == Encoding::kUtf16Big;
}

std::unique_ptr<Decoder> decompressed(std::unique_ptr<Decoder> input, Compression compression) {
  if (compression == Compression::kGzip) return gunzip(std::move(input));
  if (compression == Compression::kZstd) return unzstd(std::move(input));
  if (compression == Compression::kBzip2) return bunzip2(std::move(input));
  return input;
}

std::unique_ptr<Decoder> as_latin1(std::unique_ptr<Decoder> input, Encoding encoding) {
  if (!is_utf16(encoding)) return input;
  return from_utf16(std::move(input), encoding == Encoding::kUtf16Big);
}

// A member may be wrapped as a file is, but is no archive itself.
std::unique_ptr<Decoder> open_member(const File& stored, const std::string& name,
                                     std::unique_ptr<Decoder> bytes) {
  if (extension_within(name) != ".pgn") return nullptr;
  std::string head;
  bytes = peek(stored, std::move(bytes), kHeadBytes, head);
  bytes = decompressed(std::move(bytes), compression_of(head));
  bytes = peek(stored, std::move(bytes), kHeadBytes, head);
  return as_latin1(std::move(bytes), encoding_of(head));
}

std::unique_ptr<Decoder> decoder_for(const Wrapping& wrapping) {
  std::unique_ptr<Decoder> decoder = decompressed(verbatim(), wrapping.compression);
  if (wrapping.encoding == Encoding::kTar) return untar(std::move(decoder), open_member);
  return as_latin1(std::move(decoder), wrapping.encoding);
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
  constexpr std::array kCompressions = {"", "gzip", "zstd", "bzip2"};
  std::string outer = kCompressions.at(static_cast<size_t>(compression));
  if (encoding == Encoding::kBytes) return outer;
  return outer + (outer.empty() ? "" : ", ") + (encoding == Encoding::kTar ? "tar" : "UTF-16");
}

uint64_t Wrapping::least_size(uint64_t taken, uint64_t given) const {
  if (encoding == Encoding::kTar) return given;  // the rest may be left out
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
  return std::min(window_bytes(), given_ * (is_utf16(wrapping_.encoding) ? 2 : 1));
}

}  // namespace sparsefeed
