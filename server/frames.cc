#include "server/frames.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <bit>

namespace sparsefeed::server {
namespace {

// Python receives fastest from half a megabyte to four.
constexpr size_t kDataBytes = size_t{1} << 20;
constexpr size_t kAlignment = 16;
constexpr std::array<uint8_t, kAlignment> kZeros{};

std::vector<Frame> just(const v1::Frame& frame) { return {{.head = frame.SerializeAsString()}}; }

// Cuts a run of byte spans into `data` messages.
class DataFrames {
 public:
  DataFrames(std::vector<Frame>& frames, std::shared_ptr<const void> owner)
      : frames_(frames), owner_(std::move(owner)) {}

  void append(std::span<const uint8_t> bytes) {
    while (!bytes.empty()) {
      const size_t count = std::min(bytes.size(), kDataBytes - size_);
      pieces_.push_back(bytes.first(count));
      bytes = bytes.subspan(count);
      size_ += count;
      if (size_ == kDataBytes) flush();
    }
  }

  void flush() {
    if (size_ == 0) return;
    constexpr uint8_t kLengthDelimited = 2;
    std::array<uint8_t, 8> head = {v1::Frame::kDataFieldNumber << 3 | kLengthDelimited};
    uint8_t* end = google::protobuf::io::CodedOutputStream::WriteVarint32ToArray(
        static_cast<uint32_t>(std::exchange(size_, 0)), &head[1]);
    frames_.push_back({{head.data(), end}, std::exchange(pieces_, {}), owner_});
  }

 private:
  std::vector<Frame>& frames_;
  std::shared_ptr<const void> owner_;
  std::vector<std::span<const uint8_t>> pieces_;
  size_t size_ = 0;
};

// The length of the UTF-8 character that `text` starts with, or 0 if there is none.
size_t character_length(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  const auto length = static_cast<size_t>(std::countl_one(byte(0)));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = byte(0) & (0x7f >> length);
  for (size_t i = 1; i < length; ++i) {
    if (byte(i) >> 6 != 2) return 0;
    code = code << 6 | (byte(i) & 0x3f);
  }
  constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code >= kSmallest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::vector<Frame> to_frames(const stream::event::Opened& event, v1::Opened opened) {
  v1::Identity& identity = *opened.mutable_identity();
  identity.set_order_version(event.identity.order_version);
  for (const auto& [name, value] : event.identity.settings)
    (*identity.mutable_settings())[name] = value;
  for (const auto& ids : event.identity.file_ids)
    identity.add_sources()->mutable_ids()->Add(ids.begin(), ids.end());
  identity.mutable_witness()->Add(event.identity.witness.begin(), event.identity.witness.end());
  if (event.outline.windows) opened.set_windows(*event.outline.windows);
  if (event.outline.uniform) opened.set_uniform_window_size(event.outline.items);
  v1::Frame frame;
  *frame.mutable_opened() = std::move(opened);
  return just(frame);
}

std::vector<Frame> to_frames(const stream::event::Warning& event) {
  v1::Frame frame;
  v1::StreamWarning& warning = *frame.mutable_warning();
  warning.set_message(presentable(event.message));
  if (event.damage) {
    warning.mutable_damage()->set_file(presentable(event.damage->file));
    warning.mutable_damage()->set_offset(event.damage->offset);
  }
  return just(frame);
}

std::vector<Frame> to_frames(const stream::event::WindowReady& event) {
  v1::Frame frame;
  frame.set_window_size(event.size);
  return just(frame);
}

std::vector<Frame> to_frames(const stream::event::Batch& event) {
  std::vector<Frame> frames(1);
  DataFrames data(frames, event.payload);
  v1::Frame first;
  v1::BatchHeader& header = *first.mutable_batch();
  size_t size = 0;
  for (const auto& [name, array] : event.payload->arrays) {
    const size_t padding = (kAlignment - size % kAlignment) % kAlignment;
    data.append(std::span(kZeros).first(padding));
    data.append(array.bytes());
    v1::BatchHeader::Array& described = *header.add_arrays();
    described.set_name(presentable(name));
    described.set_dtype(std::string(to_string(array.dtype())));
    described.mutable_shape()->Add(array.shape().begin(), array.shape().end());
    described.set_offset(size + padding);
    size += padding + array.bytes().size();
  }
  data.flush();
  header.set_size(size);
  header.set_items(event.items);
  header.mutable_next()->set_window(event.next.window);
  header.mutable_next()->set_offset(event.next.offset);
  frames.front().head = first.SerializeAsString();
  return frames;
}

std::string presentable(std::string_view message) {
  // Each byte may take three on the wire, where 8 KiB is the limit.
  constexpr size_t kLongest = 2000;
  std::string result;
  while (!message.empty() && result.size() < kLongest) {
    const size_t length = character_length(message);
    result += length > 0 ? std::string(message.substr(0, length))
                         : fmt::format("\\x{:02x}", static_cast<unsigned char>(message[0]));
    message.remove_prefix(std::max<size_t>(1, length));
  }
  return message.empty() ? result : result + "...";
}

}  // namespace sparsefeed::server
