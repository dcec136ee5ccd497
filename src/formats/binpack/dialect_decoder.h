#pragma once

#include <optional>
#include <span>

#include "formats/binpack/chunk_decoder.h"

namespace sparsefeed::formats::binpack {

// A move is stored as its place in a list, so a reader must list what the writer did. No file says
// how that was. Both dialects have the castling rights that Lc0's rescorer writes for Chess960: of
// a rook in its corner, wherever the king is.
enum class Dialect : uint8_t {
  kChess960Rights,
  kOldEnPassant,  // from before May 2021
};

// Reads a chunk that ChunkDecoder finds a fault in. The rights and en passant squares that only
// the writer's lists have are not in its entries.
class DialectDecoder {
 public:
  // The first under which the whole chunk decodes, if any.
  static std::optional<Dialect> dialect_of(std::span<const uint8_t> payload);

  DialectDecoder(std::span<const uint8_t> payload, Dialect dialect)
      : decoder_(payload, Rights::kOfCornerRooks), dialect_(dialect) {}

  // False at the end and at a fault.
  bool next(chess::Entry& entry);

  const ChunkDecoder::Chain& chain() { return decoder_.chain(); }

  // How many entries so far have lost those.
  uint64_t dropped_rights() const { return dropped_rights_; }
  uint64_t dropped_squares() const { return dropped_squares_; }

 private:
  ChunkDecoder decoder_;
  Dialect dialect_;
  bool has_fault_ = false;
  uint64_t dropped_rights_ = 0;
  uint64_t dropped_squares_ = 0;
};

}  // namespace sparsefeed::formats::binpack
