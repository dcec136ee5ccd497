#include "storage/decoders.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "base/error.h"

namespace sparsefeed::formats {
namespace {

class Verbatim final : public Decoder {
 public:
  Verbatim(const File& file, uint64_t& taken) : file_(file), taken_(taken) { taken_ = 0; }

  size_t pull(std::span<uint8_t> out) override {
    const size_t count = std::min<uint64_t>(out.size(), file_.size() - taken_);
    file_.read(taken_, out.first(count));
    taken_ += count;
    return count;
  }

 private:
  const File& file_;
  uint64_t& taken_;
};

// A decoder that is fed by another.
class Stage : public Decoder {
 public:
  explicit Stage(std::unique_ptr<Decoder> input) : input_(std::move(input)) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  size_t pull(std::span<uint8_t> out) final {
    // What came before a fault is handed out first.
    while (fault_.empty()) {
      if (pending_.empty()) pending_ = std::span(buffer_).first(input_->pull(buffer_));
      const bool input_ended = pending_.empty();
      if (input_ended && complete_) return 0;
      if (const size_t count = decode(pending_, out); count > 0) return count;
      if (input_ended && complete_) return 0;
      if (input_ended && fault_.empty()) fault_ = "it ends too early (an incomplete download?)";
    }
    throw Error(ErrorKind::kDamaged, fault_);
  }

 protected:
  // Takes from the front of `in`, and returns how much it wrote.
  virtual size_t decode(std::span<uint8_t>& in, std::span<uint8_t> out) = 0;

  bool complete_ = true;  // whether the input may end here
  std::string fault_;

 private:
  std::unique_ptr<Decoder> input_;
  std::vector<uint8_t> buffer_ = std::vector<uint8_t>(64 << 10);
  std::span<uint8_t> pending_;
};

class Gunzip final : public Stage {
 public:
  explicit Gunzip(std::unique_ptr<Decoder> input) : Stage(std::move(input)) {
    constexpr int kGzipOnly = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&stream_); }

 private:
  size_t decode(std::span<uint8_t>& in, std::span<uint8_t> out) override {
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

class Unzstd final : public Stage {
 public:
  explicit Unzstd(std::unique_ptr<Decoder> input) : Stage(std::move(input)) {
    if (context_ == nullptr) throw std::bad_alloc();
    // As with zstd --long=31. The window takes only as much memory as has been decoded.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, 31);
  }
  ~Unzstd() override { ZSTD_freeDCtx(context_); }

 private:
  size_t decode(std::span<uint8_t>& in, std::span<uint8_t> out) override {
    ZSTD_inBuffer source{in.data(), in.size(), 0};
    ZSTD_outBuffer target{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(context_, &target, &source);
    in = in.subspan(source.pos);
    complete_ = status == 0;
    if (ZSTD_isError(status) != 0) fault_ = ZSTD_getErrorName(status);
    return target.pos;
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class FromUtf16 final : public Stage {
 public:
  FromUtf16(std::unique_ptr<Decoder> input, bool big_endian)
      : Stage(std::move(input)), big_endian_(big_endian) {}

 private:
  size_t decode(std::span<uint8_t>& in, std::span<uint8_t> out) override {
    constexpr int kByteOrderMark = 0xfeff;
    size_t count = 0;
    for (; !in.empty() && count < out.size(); in = in.subspan(1)) {
      complete_ = !complete_;
      const int first = std::exchange(previous_, in[0]);
      if (!complete_) continue;
      const int unit = big_endian_ ? first << 8 | in[0] : in[0] << 8 | first;
      if (unit == kByteOrderMark) continue;
      out[count++] = static_cast<uint8_t>(unit < 0x100 ? unit : '?');
    }
    return count;
  }

  bool big_endian_;
  uint8_t previous_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> verbatim(const File& file, uint64_t& taken) {
  return std::make_unique<Verbatim>(file, taken);
}

std::unique_ptr<Decoder> gunzip(std::unique_ptr<Decoder> input) {
  return std::make_unique<Gunzip>(std::move(input));
}

std::unique_ptr<Decoder> unzstd(std::unique_ptr<Decoder> input) {
  return std::make_unique<Unzstd>(std::move(input));
}

std::unique_ptr<Decoder> from_utf16(std::unique_ptr<Decoder> input, bool big_endian) {
  return std::make_unique<FromUtf16>(std::move(input), big_endian);
}

}  // namespace sparsefeed::formats
