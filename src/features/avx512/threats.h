// Full_Threats worked out in registers, which is quicker than looking it up in its table. Include
// it inside an AVX-512 target region.
#pragma once

#include "features/avx512/attack_numbers.h"
#include "features/avx512/pairs.h"

namespace sparsefeed::features::avx512 {

// A position's pieces by what they may attack.
class Threateners {
 public:
  explicit Threateners(const chess::Position& position)
      : position_(position),
        knights_(position.knights()),
        bishops_(position.diagonal & ~position.straight),
        rooks_(position.straight & ~position.diagonal),
        queens_(position.diagonal & position.straight) {}

  // All pieces that are not kings, but for the pawns that attack nothing.
  chess::Bitboard squares() const {
    using enum chess::Color;
    const chess::Bitboard pawn_targets = knights_ | rooks_;
    return knights_ | bishops_ | rooks_ | queens_ |
           (position_.pawns & ((position_.of(kWhite) & pawn_attacks(kBlack, pawn_targets)) |
                               (position_.of(kBlack) & pawn_attacks(kWhite, pawn_targets))));
  }

  // The targets of the piece on each lane's square.
  Lanes targets(Lanes square) const {
    namespace lanes = chess::lanes;
    using enum chess::Color;
    const lanes::Piece<Lanes> attacker(square);
    const Lanes piece = attacker.bit();
    const auto if_among = [&](chess::Bitboard set, Lanes yes, Lanes no) {
      return select(holds(set, piece), yes, no);
    };
    const Lanes occupied = position_.occupied();
    const Lanes steps =
        if_among(knights_, knight_attacks(lanes::kStepOrigin),
                 if_among(position_.of(kWhite), pawn_attacks(kWhite, bit(lanes::kStepOrigin)),
                          pawn_attacks(kBlack, bit(lanes::kStepOrigin))));
    const Lanes attacks =
        if_among(position_.pawns | knights_, attacker.step_attacks(steps),
                 when(holds(position_.diagonal, piece), attacker.diagonal_attacks(occupied)) |
                     when(holds(position_.straight, piece), attacker.straight_attacks(occupied)));
    const chess::Bitboard minor_targets = position_.pawns | knights_ | bishops_ | rooks_;
    const Lanes allowed =
        if_among(position_.pawns, knights_ | rooks_,
                 if_among(bishops_ | rooks_, minor_targets, minor_targets | queens_));
    // A pair of one type is listed once, by the piece on the higher square.
    const Lanes alike = if_among(
        knights_, knights_,
        if_among(bishops_, bishops_, if_among(rooks_, rooks_, if_among(queens_, queens_, 0))));
    return attacks & allowed & ~(alike & (Lanes(0) - piece));
  }

 private:
  const chess::Position& position_;
  chess::Bitboard knights_, bishops_, rooks_, queens_;
};

// Thirty pieces attack eight each at most, and a vector is written whole.
struct ThreatPairs {
  std::array<uint8_t, 256 + 64> from;
  std::array<uint8_t, 256 + 64> to;
  int size;
};

inline void list_threats(const chess::Record& record, ThreatPairs& pairs) {
  static constexpr ByteList kLaneOfByte = list_of([](int i) { return i / 8; });
  const chess::Position position = chess::unpack_with<chess::Bmi2Kit>(record).position;
  const Threateners attackers(position);
  const Bytes squares = squeeze(attackers.squares(), to_bytes(kCounting));
  const int count = chess::count(attackers.squares());
  int size = 0;
  for (int done = 0; done < count; done += Lanes::kWidth) {
    const Bytes from = look_up(squares, to_bytes(kLaneOfByte) + repeated(done));
    const Bytes to = lowest_squares(attackers.targets(Lanes(raw(from)) >> 56));
    const uint64_t real = less(to, repeated(64)) & first(8 * (count - done));
    _mm512_storeu_si512(&pairs.from[size], raw(squeeze(real, from)));
    _mm512_storeu_si512(&pairs.to[size], raw(squeeze(real, to)));
    size += chess::count(real);
  }
  pairs.size = size;
}

// Listing the pairs is one long chain of results, and numbering them has to wait for its end. So a
// group of positions is listed before the first is numbered.
struct BoardWithThreats : Board {
  static constexpr bool kWorksOutThreats = true;

  void load(const chess::Record& source) {
    Board::load(source);
    list_threats(source, threats);
  }

  ThreatPairs threats;
  const std::array<uint16_t, 128>* starts = &FullThreats::starts();
};

inline Words by_view(int white, int black) {
  return widen_low(select(first(16), repeated(white), repeated(black)));
}

inline Bytes twice(const uint8_t* sixteen) {
  return as_bytes(
      _mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(sixteen))));
}

// Numbers sixteen pairs at a time: White's view in the low half of a vector, Black's in the
// high.
inline int write_rows(const FullThreats& /*set*/, const BoardWithThreats& board,
                      const Rows<uint16_t>& rows) {
  const ThreatPairs& pairs = board.threats;
  const Bytes piece_on = board.piece_on_each_square();
  const Words mirror =
      by_view(board.mirror(chess::Color::kWhite), board.mirror(chess::Color::kBlack));
  for (int done = 0; done < pairs.size; done += 16) {
    const Bytes from = twice(&pairs.from[done]);
    const Bytes to = twice(&pairs.to[done]);
    const Words attacker = widen_low(look_up(piece_on, from)) ^ by_view(0, 1);
    const Words target = widen_low(look_up(piece_on, to)) ^ by_view(0, 1);
    const Words origin = widen_low(from) ^ mirror;
    const Words goal = widen_low(to) ^ mirror;
    // Pieces of one type attack each other; the one on the higher square as seen counts.
    const auto turned = ((attacker ^ target) < 2) & (origin < goal);
    const Words pieces = turned ? 10 * target + attacker : 10 * attacker + target;
    const __m512i indices =
        raw(look_up(*board.starts, pieces) +
            number_attacks(attacker >> 1, turned ? goal : origin, turned ? origin : goal));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(rows[0] + done),
                        _mm512_castsi512_si256(indices));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(rows[1] + done),
                        _mm512_extracti64x4_epi64(indices, 1));
  }
  return pairs.size;
}

}  // namespace sparsefeed::features::avx512
