#include "storage/decoders.h"

#include <bzlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "base/error.h"

namespace sparsefeed {
namespace {

class Verbatim final : public Decoder {
 public:
  size_t pull(const File& stored, std::span<uint8_t> out) override {
    const size_t count = std::min<uint64_t>(out.size(), stored.size() - taken_);
    stored.read(taken_, out.first(count));
    taken_ += count;
    return count;
  }

  uint64_t taken() const override { return taken_; }
  uint64_t window_bytes() const override { return 0; }

 private:
  uint64_t taken_ = 0;
};

class Replay final : public Decoder {
 public:
  Replay(std::string head, std::unique_ptr<Decoder> rest)
      : head_(std::move(head)), rest_(std::move(rest)) {}

  size_t pull(const File& stored, std::span<uint8_t> out) override {
    if (head_.empty()) return rest_->pull(stored, out);
    const size_t count = head_.copy(reinterpret_cast<char*>(out.data()), out.size());
    head_.erase(0, count);
    return count;
  }

  uint64_t taken() const override { return rest_->taken(); }
  uint64_t window_bytes() const override { return rest_->window_bytes(); }

 private:
  std::string head_;
  std::unique_ptr<Decoder> rest_;
};

// A decoder that is fed by another.
class Stage : public Decoder {
 public:
  // It may take `most_filler` bytes that give nothing. Without a limit, one call could last for
  // hours.
  explicit Stage(std::unique_ptr<Decoder> input, uint64_t most_filler = 64 << 20)
      : input_(std::move(input)), most_filler_(most_filler) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  size_t pull(const File& stored, std::span<uint8_t> out) final {
    // What came before a fault is handed out first.
    while (fault_.empty()) {
      const bool input_ended = pending_.size() < least_input() && !refill(stored);
      if (input_ended && pending_.empty() && complete_) return 0;
      const size_t before = pending_.size();
      const size_t count = decode(stored, pending_, out);
      consumed_ += before - pending_.size();
      given_ += count;
      if (consumed_ > kMostBytesForOne * given_ + most_filler_)
        fault_ = "it is little but byte-order marks or empty frames";
      if (count > 0) return count;
      if (input_ended && pending_.empty() && complete_) return 0;
      if (input_ended && fault_.empty()) fault_ = "it ends too early (an incomplete download?)";
    }
    throw Error(ErrorKind::kDamaged, fault_);
  }

  uint64_t taken() const final { return input_->taken(); }
  uint64_t window_bytes() const override { return input_->window_bytes(); }

 protected:
  // Takes from the front of `in`, and returns how much it wrote.
  virtual size_t decode(const File& stored, std::span<uint8_t>& in, std::span<uint8_t> out) = 0;
  virtual size_t least_input() const { return 1; }

  bool complete_ = true;  // whether the input may end here
  std::string fault_;

 private:
  static constexpr uint64_t kMostBytesForOne = 4;

  // Reads start small, for most only look at a file's start. Large ones spare zstd a copy.
  bool refill(const File& stored) {
    constexpr size_t kFirstRead = 16 << 10;
    constexpr size_t kLargestRead = 1 << 20;
    const size_t left = pending_.size();
    if (left > 0) std::memmove(buffer_.data(), pending_.data(), left);
    buffer_.resize(std::clamp(2 * buffer_.size(), kFirstRead, kLargestRead));
    pending_ = std::span(buffer_).first(left);
    const size_t count = input_->pull(stored, std::span(buffer_).subspan(left));
    pending_ = std::span(buffer_).first(left + count);
    return count > 0;
  }

  std::unique_ptr<Decoder> input_;
  uint64_t most_filler_;
  uint64_t consumed_ = 0;
  uint64_t given_ = 0;
  std::vector<uint8_t> buffer_;
  std::span<uint8_t> pending_;
};

// Tape blocking and some downloaders pad a file with zeros. Anywhere else, zeros are lost data.
class Decompressor : public Stage {
 public:
  using Stage::Stage;

 private:
  virtual size_t expand(const File& stored, std::span<uint8_t>& in, std::span<uint8_t> out) = 0;

  size_t decode(const File& stored, std::span<uint8_t>& in, std::span<uint8_t> out) final {
    in_padding_ = in_padding_ || (complete_ && !in.empty() && in[0] == 0);
    if (!in_padding_) return expand(stored, in, out);
    if (std::ranges::any_of(in, [](uint8_t byte) { return byte != 0; }))
      fault_ = "more data follows a stretch of zero bytes";
    in = {};
    return 0;
  }

  bool in_padding_ = false;
};

class Gunzip final : public Decompressor {
 public:
  explicit Gunzip(std::unique_ptr<Decoder> input) : Decompressor(std::move(input)) {
    constexpr int kGzipOnly = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&stream_); }

 private:
  size_t expand(const File& /*stored*/, std::span<uint8_t>& in, std::span<uint8_t> out) override {
    stream_.next_in = in.data();
    stream_.avail_in = static_cast<uInt>(in.size());
    stream_.next_out = out.data();
    stream_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    in = in.last(stream_.avail_in);
    complete_ = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (complete_) {
      inflateReset(&stream_);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      fault_ = stream_.msg != nullptr ? stream_.msg : zError(status);
    }
    return out.size() - stream_.avail_out;
  }

  z_stream stream_{};
};

class Bunzip2 final : public Decompressor {
 public:
  explicit Bunzip2(std::unique_ptr<Decoder> input) : Decompressor(std::move(input)) { begin(); }
  ~Bunzip2() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  void begin() {
    if (BZ2_bzDecompressInit(&stream_, /*verbosity=*/0, /*small=*/0) != BZ_OK)
      throw std::bad_alloc();
  }

  size_t expand(const File& /*stored*/, std::span<uint8_t>& in, std::span<uint8_t> out) override {
    stream_.next_in = reinterpret_cast<char*>(in.data());
    stream_.avail_in = static_cast<unsigned>(in.size());
    stream_.next_out = reinterpret_cast<char*>(out.data());
    stream_.avail_out = static_cast<unsigned>(out.size());
    const int status = BZ2_bzDecompress(&stream_);
    const size_t count = out.size() - stream_.avail_out;
    in = in.last(stream_.avail_in);
    complete_ = status == BZ_STREAM_END;
    if (status == BZ_MEM_ERROR) throw std::bad_alloc();
    if (complete_) {
      BZ2_bzDecompressEnd(&stream_);
      begin();
    } else if (status != BZ_OK) {
      fault_ = status == BZ_DATA_ERROR_MAGIC ? "what follows is not bzip2" : "a block is corrupt";
    }
    return count;
  }

  bz_stream stream_{};
};

class Unzstd final : public Decompressor {
 public:
  explicit Unzstd(std::unique_ptr<Decoder> input) : Decompressor(std::move(input)) {
    if (context_ == nullptr) throw std::bad_alloc();
    // As with zstd --long=31. The window takes only as much memory as has been decoded.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, 31);
  }
  ~Unzstd() override { ZSTD_freeDCtx(context_); }

  uint64_t window_bytes() const override { return ZSTD_sizeof_DCtx(context_); }

 private:
  size_t expand(const File& stored, std::span<uint8_t>& in, std::span<uint8_t> out) override {
    ZSTD_inBuffer source{in.data(), in.size(), 0};
    ZSTD_outBuffer target{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(context_, &target, &source);
    in = in.subspan(source.pos);
    complete_ = status == 0;
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) {
      fail(ErrorKind::kLimit,
           "{}: there is no memory for its zstd window, which takes up to 2 GiB where a file was "
           "packed with --long",
           stored.name());
    }
    if (ZSTD_isError(status) != 0) fault_ = ZSTD_getErrorName(status);
    return target.pos;
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

// To Latin-1. iconv would need modules that small images lack.
class FromUtf16 final : public Stage {
 public:
  FromUtf16(std::unique_ptr<Decoder> input, bool big_endian)
      : Stage(std::move(input), /*most_filler=*/64 << 10), big_endian_(big_endian) {}

 private:
  static constexpr size_t kUnit = 2;
  static constexpr int kMark = 0xfeff;
  static constexpr int kHyphen = 0x2010;
  static constexpr int kLongestDash = 0x2015;
  static constexpr int kMinus = 0x2212;

  size_t least_input() const override { return kUnit; }

  size_t decode(const File& /*stored*/, std::span<uint8_t>& in, std::span<uint8_t> out) override {
    size_t size = 0;
    for (; in.size() >= kUnit && size < out.size(); in = in.subspan(kUnit)) {
      const int unit = in[big_endian_ ? 0 : 1] << 8 | in[big_endian_ ? 1 : 0];
      if (unit == kMark) continue;
      const bool is_dash = (unit >= kHyphen && unit <= kLongestDash) || unit == kMinus;
      out[size++] = static_cast<uint8_t>(unit <= UINT8_MAX ? unit : is_dash ? '-' : '?');
    }
    return size;
  }

  bool big_endian_;
};

}  // namespace

std::unique_ptr<Decoder> verbatim() { return std::make_unique<Verbatim>(); }

std::unique_ptr<Decoder> peek(const File& stored, std::unique_ptr<Decoder> input, size_t bytes,
                              std::string& head) {
  head.resize(bytes);
  const std::span room(reinterpret_cast<uint8_t*>(head.data()), bytes);
  size_t filled = 0;
  for (size_t count = 1; count > 0 && filled < bytes; filled += count)
    count = input->pull(stored, room.subspan(filled));
  head.resize(filled);
  return std::make_unique<Replay>(head, std::move(input));
}

std::unique_ptr<Decoder> gunzip(std::unique_ptr<Decoder> input) {
  return std::make_unique<Gunzip>(std::move(input));
}

std::unique_ptr<Decoder> unzstd(std::unique_ptr<Decoder> input) {
  return std::make_unique<Unzstd>(std::move(input));
}

std::unique_ptr<Decoder> bunzip2(std::unique_ptr<Decoder> input) {
  return std::make_unique<Bunzip2>(std::move(input));
}

std::unique_ptr<Decoder> from_utf16(std::unique_ptr<Decoder> input, bool big_endian) {
  return std::make_unique<FromUtf16>(std::move(input), big_endian);
}

}  // namespace sparsefeed
