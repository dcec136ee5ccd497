// What the binpack reader and writer must agree on. docs/position-files.md describes the format.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "chess/position.h"

namespace sparsefeed::formats::binpack {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::string_view kMagic = "BINP";
inline constexpr size_t kHeaderBytes = 8;
inline constexpr size_t kStemBytes = 34;  // with the count that follows it
inline constexpr size_t kLargestPayload = size_t{100} << 20;

// After the stem: a piece, its move, and four groups of a score.
inline constexpr size_t kLongestEntryBits = 5 + 5 + 20;

// Decoders load eight bytes at a time, so this many must be readable after a payload.
inline constexpr size_t kPaddingBytes = 8;

inline uint64_t load_big_endian(const uint8_t* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return __builtin_bswap64(word);
}

// Folding maps 0, -1, 1, -2... to 0, 1, 2, 3...
constexpr uint16_t fold(int16_t value) { return static_cast<uint16_t>(value * 2 ^ (value >> 15)); }
constexpr int16_t unfold(uint16_t folded) {
  return static_cast<int16_t>(folded >> 1 ^ -(folded & 1));
}

// The number of bits that pick one of `options`.
constexpr int width(int options) {
  return options <= 1 ? 0 : static_cast<int>(std::bit_width(static_cast<unsigned>(options - 1)));
}

// The list from which movetext picks a piece's move. It ignores checks and pins.
class MoveOptions {
 public:
  MoveOptions(const chess::Position& position, chess::Square from)
      : from_(from), targets_(chess::targets(position, from)) {
    if (position.pawns & bit(from)) {
      promotes_ = (bit(from) & chess::rank_mask(position.side_to_move, 6)) != 0;
      en_passant_ = position.en_passant;
    }
    if (position.kings & bit(from)) rooks_ = position.castling_rooks & position.us();
  }

  int size() const { return chess::count(targets_) * (promotes_ ? 4 : 1) + chess::count(rooks_); }

  chess::Move operator[](int option) const {
    using Kind = chess::Move::Kind;
    if (promotes_) {
      return {from_, chess::nth_square(targets_, option / 4), Kind::kPromotion,
              static_cast<chess::PieceType>(1 + option % 4)};
    }
    const int steps = chess::count(targets_);
    if (option >= steps) return {from_, chess::nth_square(rooks_, option - steps), Kind::kCastling};
    const chess::Square to = chess::nth_square(targets_, option);
    return {from_, to, bit(to) == en_passant_ ? Kind::kEnPassant : Kind::kOrdinary};
  }

  // -1 if the move is not in the list.
  int find(chess::Move move) const {
    const chess::Bitboard below = bit(move.to()) - 1;
    int option = chess::count(targets_ & below);
    if (promotes_) option = 4 * option + index(move.promoted()) - 1;
    if (rooks_ & bit(move.to())) option = chess::count(targets_) + chess::count(rooks_ & below);
    return option < size() && (*this)[option] == move ? option : -1;
  }

 private:
  chess::Square from_;
  chess::Bitboard targets_;
  chess::Bitboard rooks_ = 0;
  chess::Bitboard en_passant_ = 0;
  bool promotes_ = false;
};

// Whether a move from the option list leaves a position that a chain can go on from.
inline bool can_continue_after(const chess::Position& position, chess::Move move) {
  if (move.kind() != chess::Move::Kind::kCastling) return (position.kings & bit(move.to())) == 0;
  const chess::CastledSquares castled(move);
  return (position.occupied() & (bit(castled.king) | bit(castled.rook))) == 0;
}

// The move's place in its piece's option list, or -1.
inline int find_option(const chess::Position& position, chess::Move move) {
  return (position.us() & bit(move.from())) ? MoveOptions(position, move.from()).find(move) : -1;
}

}  // namespace sparsefeed::formats::binpack
