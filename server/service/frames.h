// A stream's events as serialized Frame messages.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sparsefeed/v1/stream.pb.h"
#include "stream/spec.h"

namespace sparsefeed::server {

// One message in pieces. The arrays of a batch are never copied: all its clients send from the
// same bytes.
struct Frame {
  // Python receives fastest from half a megabyte to four.
  static constexpr size_t kMostDataBytes = size_t{1} << 20;

  size_t data_bytes() const;

  std::string head;
  std::vector<std::span<const uint8_t>> rest;
  std::shared_ptr<const void> owner;  // of `rest`
};

std::vector<Frame> to_frames(const stream::event::Opened& event, v1::Opened opened);
std::vector<Frame> to_frames(const stream::event::Warning& event);
std::vector<Frame> to_frames(const stream::event::WindowReady& event);
std::vector<Frame> to_frames(const stream::event::Batch& event);

// These stand for data that has been put in shared memory.
Frame shared_frame(const v1::SharedData& piece);
Frame with_first_piece(const Frame& header, const v1::SharedData& piece);

Frame moved_frame();
Frame ending_frame(int code, const std::string& message);

}  // namespace sparsefeed::server
