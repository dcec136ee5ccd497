#include "server/transport/shared_memory/slot_writer.h"

#include <algorithm>

namespace sparsefeed::server {

bool SlotWriter::has_room() const {
  const uint64_t unread = pieces_put_ - pieces_read_;
  return unread == 0 || (unread == 1 && last_.size() <= Slots::kBytesEach);
}

SlotWriter::Piece SlotWriter::put(std::span<const Frame> frames) {
  constexpr size_t kFramesInSlot = Slots::kBytesEach / Frame::kMostDataBytes;
  static_assert(kFramesInSlot > 0);
  const bool is_empty = pieces_put_ == pieces_read_;
  // Each piece costs the client a message, so the rest of a batch may take both slots.
  if (!is_empty || frames.size() > 2 * kFramesInSlot)
    frames = frames.first(std::min(frames.size(), kFramesInSlot));
  last_.set_offset(is_empty || last_.offset() != 0 ? 0 : Slots::kBytesEach);
  uint8_t* const start = bytes_.data() + last_.offset();
  uint8_t* end = start;
  for (const Frame& frame : frames) {
    for (const std::span<const uint8_t> bytes : frame.rest)
      end = std::copy(bytes.begin(), bytes.end(), end);
  }
  last_.set_size(end - start);
  ++pieces_put_;
  return {frames.size(), last_};
}

bool SlotWriter::note_pieces_read(uint64_t count) {
  if (count < pieces_read_ || count > pieces_put_) return false;
  pieces_read_ = count;
  return true;
}

}  // namespace sparsefeed::server
