#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "server/frames.h"
#include "server/sharing/slots.h"

namespace sparsefeed::server {

// One call's use of a client's Slots. Only has_slots() may be called from other threads.
class Handover {
 public:
  // How many of the frames it took, and where their data is. It takes none if the client has
  // stopped reading that way.
  using Done = std::function<void(size_t taken, const v1::SharedData& piece)>;

  // No put looks at more frames than this.
  static constexpr size_t kMostFrames = Slots::kBytes / Frame::kMostDataBytes + 1;

  bool has_slots() const { return slots_ != nullptr; }
  bool waits_for_room() const { return done_ != nullptr; }

  // Null takes them away.
  void use(const Slots* slots);

  // Copies some leading `data` frames as one piece, once the client has made room.
  void put(std::vector<Frame> frames, Done done);
  // Forgets a put that is waiting.
  void call_off();

  // False if the client cannot have read so many.
  bool note_pieces_read(uint64_t count);

 private:
  void advance();
  bool has_room() const;
  size_t copy(std::span<const Frame> frames);

  std::atomic<const Slots*> slots_ = nullptr;
  uint64_t pieces_put_ = 0;
  uint64_t pieces_read_ = 0;
  v1::SharedData last_;
  std::vector<Frame> frames_;
  Done done_;
};

}  // namespace sparsefeed::server
