#include "formats/binpack/chunk_finder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "formats/binpack/dialect_decoder.h"

namespace sparsefeed::formats::binpack {
namespace {

// Confirming a header by decoding can cost a hundred megabytes, so a block gets only a few tries.
constexpr int kMostUnsealedHeaders = 8;

bool is_magic(const uint8_t* bytes) {
  return std::memcmp(bytes, kMagic.data(), kMagic.size()) == 0;
}

// What stands at some offset of a file.
struct Header {
  enum class Kind {
    kAbsent,
    kCutShort,
    kBadLength,
    kTooLong,   // for what is left of the file
    kUnsealed,  // whole, but followed by neither the magic nor the end of the file
    kSealed,
  };

  Kind kind;
  uint64_t offset;
  uint32_t length = 0;

  uint64_t end() const { return offset + kHeaderBytes + length; }
};

class Finder {
 public:
  Finder(const Block& block, std::vector<uint8_t>& buffer)
      : block_(block),
        file_(*block.file),
        begin_(block.begin()),
        end_(file_.size_up_to(block.end())),
        loaded_(begin_),
        buffer_(buffer) {}

  // The chunks that start in the block. It reports the gap after each.
  std::vector<Header> scan() {
    load_until(file_.size_up_to(end_ + kHeaderBytes));
    if (begin_ == 0) report_gap_at(0);
    std::vector<Header> headers;
    for (uint64_t at = next_magic(begin_); at < end_;) {
      const Header header = header_at(at);
      if (header.kind == Header::Kind::kUnsealed && ++unsealed_ > kMostUnsealedHeaders) {
        report(at, fmt::format("too many broken chunks around byte {}; skipped up to byte {}", at,
                               end_));
        break;
      }
      if (!is_chunk(header)) {
        at = next_magic(at + 1);
        continue;
      }
      headers.push_back(header);
      report_gap_at(header.end());
      at = next_magic(header.end());
    }
    return headers;
  }

  // Reports the gap after the last chunk before the block, if that chunk does not cover it.
  void look_back() {
    const uint64_t farthest = kLargestPayload / block_.bytes + 1;
    const uint64_t own = block_.index;
    Block earlier = block_;
    for (uint64_t back = 1; back <= std::min(own, farthest); ++back) {
      earlier.index = own - back;
      const std::vector<Header> before = Finder(earlier, buffer_).scan();
      if (before.empty() && back < own) continue;
      const uint64_t end = before.empty() ? 0 : before.back().end();
      if (end < end_) report_gap_at(end);
      return;
    }
    if (own > 0)
      report(begin_, fmt::format("no chunk reaches byte {}; skipped up to the next chunk", begin_));
  }

  FoundChunks run() {
    const std::vector<Header> headers = scan();
    if (!headers.empty()) load_until(headers.back().end());
    for (const Header& header : headers) {
      found_.chunks.push_back(
          {header.offset, {in_buffer(header.offset + kHeaderBytes), header.length}});
    }
    return std::move(found_);
  }

 private:
  uint8_t* in_buffer(uint64_t offset) { return buffer_.data() + (offset - begin_); }

  // How many of `count` bytes from `offset` the file has.
  uint64_t left_of(uint64_t offset, uint64_t count) const {
    return file_.size_up_to(offset + count) - offset;
  }

  void load_until(uint64_t offset) {
    if (offset <= loaded_) return;
    const size_t needed = offset - begin_ + kPaddingBytes;
    if (buffer_.size() < needed) buffer_.resize(needed);
    file_.read(loaded_, {in_buffer(loaded_), offset - loaded_});
    loaded_ = offset;
  }

  // Or the block's end.
  uint64_t next_magic(uint64_t from) {
    const uint64_t last = std::min(end_, loaded_ - std::min<uint64_t>(loaded_, kMagic.size() - 1));
    for (uint64_t at = from; at < last; ++at) {
      const void* letter = std::memchr(in_buffer(at), kMagic[0], last - at);
      if (letter == nullptr) break;
      at += static_cast<const uint8_t*>(letter) - in_buffer(at);
      if (is_magic(in_buffer(at))) return at;
    }
    return end_;
  }

  // Zeros stand for what is past the end of the file.
  std::array<uint8_t, kHeaderBytes> peek(uint64_t offset) {
    std::array<uint8_t, kHeaderBytes> bytes{};
    const size_t count = left_of(offset, bytes.size());
    if (begin_ <= offset && offset + count <= loaded_) {
      std::memcpy(bytes.data(), in_buffer(offset), count);
    } else {
      file_.read(offset, std::span(bytes).first(count));
    }
    return bytes;
  }

  Header header_at(uint64_t offset) {
    using Kind = Header::Kind;
    if (left_of(offset, kHeaderBytes) < kHeaderBytes) return {Kind::kCutShort, offset};
    const auto bytes = peek(offset);
    if (!is_magic(bytes.data())) return {Kind::kAbsent, offset};
    Header header{Kind::kSealed, offset};
    std::memcpy(&header.length, &bytes[kMagic.size()], sizeof(header.length));
    if (header.length < kStemBytes || header.length > kLargestPayload) {
      header.kind = Kind::kBadLength;
    } else if (file_.size_up_to(header.end()) < header.end()) {
      header.kind = Kind::kTooLong;
    } else if (left_of(header.end(), 1) > 0 && !is_magic(peek(header.end()).data())) {
      header.kind = Kind::kUnsealed;
    }
    return header;
  }

  std::optional<Fault> first_fault(const Header& header) const {
    std::vector<uint8_t> payload(header.length + kPaddingBytes);
    file_.read(header.offset + kHeaderBytes, std::span(payload).first(header.length));
    ChunkDecoder decoder({payload.data(), header.length});
    for (chess::Entry entry; decoder.next(entry);) {
    }
    if (decoder.fault() && DialectDecoder::dialect_of(decoder.payload())) return std::nullopt;
    return decoder.fault();
  }

  // The magic turns up by chance once in 4 GiB of movetext, so alone it proves nothing.
  bool is_chunk(const Header& header) const {
    return header.kind == Header::Kind::kSealed ||
           (header.kind == Header::Kind::kUnsealed && !first_fault(header));
  }

  // `offset` is where a chunk should start.
  void report_gap_at(uint64_t offset) {
    if (left_of(offset, 1) == 0) return;
    const Header header = header_at(offset);
    switch (header.kind) {
      case Header::Kind::kAbsent:
        return report(
            offset,
            fmt::format("no chunk header at byte {}; skipped up to the next chunk", offset));
      case Header::Kind::kCutShort:
        return report(offset,
                      fmt::format("the last {} bytes, from byte {}, are too few for a chunk "
                                  "(an incomplete download?)",
                                  left_of(offset, kHeaderBytes), offset));
      case Header::Kind::kBadLength:
        return report(offset, fmt::format("the chunk at byte {} claims {} bytes, not {} to {}",
                                          offset, header.length, kStemBytes, kLargestPayload));
      case Header::Kind::kTooLong:
        return report(
            offset,
            fmt::format("the chunk at byte {} needs {} bytes, {} remain (an incomplete download?)",
                        offset, header.length, left_of(offset + kHeaderBytes, header.length)));
      case Header::Kind::kUnsealed:
        if (const auto fault = first_fault(header)) {
          report(offset, describe(file_, offset, *fault).cause +
                             ", and no header follows it; skipped up to the next chunk");
        }
        return;
      case Header::Kind::kSealed:
        return;
    }
  }

  void report(uint64_t offset, std::string cause) {
    found_.damage.push_back({file_.name(), offset, std::move(cause)});
  }

  const Block block_;
  const ByteSource& file_;
  const uint64_t begin_;
  const uint64_t end_;
  uint64_t loaded_;  // the buffer holds the file from begin_ up to here
  std::vector<uint8_t>& buffer_;
  int unsealed_ = 0;
  FoundChunks found_;
};

}  // namespace

FoundChunks find_chunks(const Block& block, std::vector<uint8_t>& buffer, bool look_back) {
  Finder finder(block, buffer);
  if (look_back) finder.look_back();
  return finder.run();
}

Damage describe(const ByteSource& file, uint64_t chunk_offset, const Fault& fault) {
  return {file.name(), chunk_offset,
          fmt::format("the chunk at byte {} is damaged: the chain at byte {} has {}", chunk_offset,
                      chunk_offset + kHeaderBytes + fault.chain_offset, fault.cause)};
}

}  // namespace sparsefeed::formats::binpack
