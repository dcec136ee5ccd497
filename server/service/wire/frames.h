// A stream's events as serialized Frame messages.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/service/wire/status.h"
#include "sparsefeed/v1/stream.pb.h"
#include "stream/spec.h"

namespace sparsefeed::server {

// One message in pieces. The arrays of a batch are never copied: all its clients send from the
// same bytes.
struct Frame {
  // Python receives fastest in messages of half a megabyte to four.
  static constexpr size_t kMostDataBytes = size_t{1} << 20;

  size_t data_bytes() const;

  std::string head;
  std::vector<std::span<const uint8_t>> rest;
  std::shared_ptr<const void> owner;  // of `rest`
};

v1::Identity to_message(const stream::Identity& identity);
v1::Progress to_message(const Progress& progress);

// The `opened` frame, with the outline added to what `opened` has.
std::vector<Frame> to_frames(const stream::Order::Outline& outline, v1::Opened opened);
std::vector<Frame> to_frames(const stream::event::Progressed& event);
std::vector<Frame> to_frames(const stream::event::Warning& event);
std::vector<Frame> to_frames(const stream::event::WindowReady& event);
std::vector<Frame> to_frames(const stream::event::Batch& event);

// Frames that stand for data that has been put in shared memory.
Frame shared_frame(const v1::SharedData& piece);
Frame with_first_piece(const Frame& header, const v1::SharedData& piece);

Frame moved_frame();
Frame ending_frame(const CallStatus& status);

}  // namespace sparsefeed::server
