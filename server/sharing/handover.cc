#include "server/sharing/handover.h"

#include <algorithm>
#include <utility>

namespace sparsefeed::server {

void Handover::use(const Slots* slots) {
  slots_ = slots;
  advance();
}

void Handover::put(std::vector<Frame> frames, Done done) {
  frames_ = std::move(frames);
  done_ = std::move(done);
  advance();
}

void Handover::call_off() {
  frames_.clear();
  done_ = nullptr;
}

bool Handover::note_pieces_read(uint64_t count) {
  if (count < pieces_read_ || count > pieces_put_) return false;
  pieces_read_ = count;
  advance();
  return true;
}

// Does the waiting put, if it can be done or never will be.
void Handover::advance() {
  if (!done_ || (has_slots() && !has_room())) return;
  const std::vector<Frame> frames = std::exchange(frames_, {});
  const Done report = std::exchange(done_, nullptr);
  const size_t taken = has_slots() ? copy(frames) : 0;
  report(taken, last_);
}

bool Handover::has_room() const {
  const uint64_t unread = pieces_put_ - pieces_read_;
  return unread == 0 || (unread == 1 && last_.size() <= Slots::kBytesEach);
}

// Returns how many it took.
size_t Handover::copy(std::span<const Frame> frames) {
  constexpr size_t kFramesInSlot = Slots::kBytesEach / Frame::kMostDataBytes;
  static_assert(kFramesInSlot > 0);
  const bool is_empty = pieces_put_ == pieces_read_;
  // Each piece costs the client a message, so the rest of a batch may take both slots.
  if (!is_empty || frames.size() > 2 * kFramesInSlot)
    frames = frames.first(std::min(frames.size(), kFramesInSlot));
  last_.set_offset(is_empty || last_.offset() != 0 ? 0 : Slots::kBytesEach);
  uint8_t* const start = slots_.load()->bytes().data() + last_.offset();
  uint8_t* end = start;
  for (const Frame& frame : frames) {
    for (const std::span<const uint8_t> bytes : frame.rest)
      end = std::copy(bytes.begin(), bytes.end(), end);
  }
  last_.set_size(end - start);
  ++pieces_put_;
  return frames.size();
}

}  // namespace sparsefeed::server
