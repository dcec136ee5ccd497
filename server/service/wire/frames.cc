#include "server/service/wire/frames.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>

#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

constexpr size_t kAlignment = 16;
constexpr std::array<uint8_t, kAlignment> kZeros{};
// With the ids of the most files that a stream may have, this fits gRPC's 4 MiB for a message.
constexpr size_t kMostNameBytes = size_t{2} << 20;

// The end of UTF-8 text, in whole characters.
std::string last_bytes(const std::string& text, size_t most) {
  size_t start = text.size() - std::min(text.size(), most);
  while (start < text.size() && (text[start] & 0xc0) == 0x80) ++start;
  return text.substr(start);
}

Frame serialized(const v1::Frame& frame) { return {.head = frame.SerializeAsString()}; }

// Cuts a run of byte spans into `data` messages.
class DataFrames {
 public:
  DataFrames(std::vector<Frame>& frames, std::shared_ptr<const void> owner)
      : frames_(frames), owner_(std::move(owner)) {}

  void append(std::span<const uint8_t> bytes) {
    while (!bytes.empty()) {
      const size_t count = std::min(bytes.size(), Frame::kMostDataBytes - size_);
      pieces_.push_back(bytes.first(count));
      bytes = bytes.subspan(count);
      size_ += count;
      if (size_ == Frame::kMostDataBytes) flush();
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

}  // namespace

size_t Frame::data_bytes() const {
  size_t total = 0;
  for (const std::span<const uint8_t> bytes : rest) total += bytes.size();
  return total;
}

v1::Identity to_message(const stream::Identity& identity) {
  v1::Identity message;
  message.set_order_version(identity.order_version);
  for (const auto& [name, value] : identity.settings) (*message.mutable_settings())[name] = value;
  size_t files = 0;
  for (const auto& source : identity.files) files += source.size();
  for (const auto& source : identity.files) {
    v1::Identity::Files& out = *message.add_sources();
    for (const auto& [id, name] : source) {
      out.add_ids(id);
      out.add_names(last_bytes(presentable(name), kMostNameBytes / files));
    }
  }
  message.mutable_witness()->Add(identity.witness.begin(), identity.witness.end());
  return message;
}

v1::Progress to_message(const Progress& progress) {
  v1::Progress message;
  message.set_activity(presentable(progress.activity));
  message.set_done(progress.done);
  message.set_total(progress.total);
  message.set_unit(progress.unit == Progress::Unit::kBytes ? "bytes" : "files");
  return message;
}

std::vector<Frame> to_frames(const stream::event::Progressed& event) {
  v1::Frame frame;
  *frame.mutable_progress() = to_message(event.progress);
  return {serialized(frame)};
}

std::vector<Frame> to_frames(const stream::Order::Outline& outline, v1::Opened opened) {
  if (outline.windows) opened.set_windows(*outline.windows);
  if (outline.uniform) opened.set_uniform_window_size(outline.items);
  opened.set_first_window(outline.first_window);
  opened.set_items_per_window(outline.items);
  for (const auto& [blocks, first_turn, turns_per_window, items] : outline.sources) {
    v1::SourceOutline& source = *opened.add_sources();
    source.set_blocks(blocks);
    source.set_first_turn(first_turn);
    source.set_turns_per_window(turns_per_window);
    source.set_items(items);
  }
  v1::Frame frame;
  *frame.mutable_opened() = std::move(opened);
  return {serialized(frame)};
}

std::vector<Frame> to_frames(const stream::event::Warning& event) {
  v1::Frame frame;
  v1::StreamWarning& warning = *frame.mutable_warning();
  warning.set_message(presentable(event.message));
  if (event.damage) {
    warning.mutable_damage()->set_file(presentable(event.damage->file));
    warning.mutable_damage()->set_offset(event.damage->offset);
  }
  return {serialized(frame)};
}

std::vector<Frame> to_frames(const stream::event::WindowReady& event) {
  v1::Frame frame;
  frame.set_window_size(event.size);
  return {serialized(frame)};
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
  header.set_all_items(event.all_items);
  header.mutable_next()->set_window(event.next.window);
  header.mutable_next()->set_offset(event.next.offset);
  frames.front().head = first.SerializeAsString();
  return frames;
}

Frame shared_frame(const v1::SharedData& piece) {
  v1::Frame frame;
  *frame.mutable_shared_data() = piece;
  return serialized(frame);
}

Frame with_first_piece(const Frame& header, const v1::SharedData& piece) {
  v1::Frame addition;
  *addition.mutable_batch()->mutable_first_piece() = piece;
  // Protobuf merges messages that follow each other.
  return {.head = header.head + addition.SerializeAsString()};
}

Frame moved_frame() {
  v1::Frame frame;
  frame.set_moved(true);
  return serialized(frame);
}

Frame ending_frame(const CallStatus& status) {
  v1::Frame frame;
  frame.mutable_ending()->set_code(static_cast<uint32_t>(status.code));
  frame.mutable_ending()->set_message(status.message);
  return serialized(frame);
}

}  // namespace sparsefeed::server
