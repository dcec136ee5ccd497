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
  std::string head;
  std::vector<std::span<const uint8_t>> rest;
  std::shared_ptr<const void> owner;  // of `rest`
};

std::vector<Frame> to_frames(const stream::event::Opened& event, v1::Opened opened);
std::vector<Frame> to_frames(const stream::event::Warning& event);
std::vector<Frame> to_frames(const stream::event::WindowReady& event);
std::vector<Frame> to_frames(const stream::event::Batch& event);

}  // namespace sparsefeed::server
