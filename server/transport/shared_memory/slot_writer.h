#pragma once

#include <span>

#include "server/service/wire/frames.h"
#include "server/transport/shared_memory/slots.h"

namespace sparsefeed::server {

// Copies one call's data into a client's Slots, piece by piece, and never over a piece that the
// client has yet to read.
class SlotWriter {
 public:
  struct Piece {
    size_t frames = 0;  // how many frames went into the piece
    v1::SharedData data;
  };

  explicit SlotWriter(const Slots& slots) : bytes_(slots.bytes()) {}

  bool has_room() const;

  // Copies some leading `data` frames as one piece. There must be room.
  Piece put(std::span<const Frame> frames);

  // Returns false if the client cannot have read so many.
  bool note_pieces_read(uint64_t count);

 private:
  std::span<uint8_t> bytes_;
  uint64_t pieces_put_ = 0;
  uint64_t pieces_read_ = 0;
  v1::SharedData last_;
};

}  // namespace sparsefeed::server
