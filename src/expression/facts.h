// The values of the variables. It is inline so that each kernel compiles it with its own kit.
#pragma once

#include "chess/exchange.h"
#include "chess/moves.h"
#include "chess/record.h"
#include "expression/program.h"
#include "expression/variables.h"

namespace sparsefeed::expression {

inline bool is_kind(const chess::Record& record, chess::Move::Kind kind) {
  return record.move.kind() == kind;
}

inline bool is_capture(const chess::Record& record) {
  const bool lands_on_piece = (record.occupied >> index(record.move.to()) & 1) != 0;
  // Without a branch, which the CPU could not predict.
  return (static_cast<int>(lands_on_piece) & static_cast<int>(record.move != chess::Move()) &
          static_cast<int>(!is_kind(record, chess::Move::Kind::kCastling))) +
             static_cast<int>(is_kind(record, chess::Move::Kind::kEnPassant)) !=
         0;
}

// It looks up only the pieces that the king sees, which is quicker than unpacking without pdep.
inline bool is_in_check(const chess::Record& record) {
  const auto [ones, twos, fours] = record.type_planes;
  const auto mover = static_cast<chess::Color>(record.black_to_move);
  const uint32_t enemies = record.black_plane ^ -static_cast<uint32_t>(record.black_to_move);
  const uint32_t kings = fours & ones & ~twos;
  const chess::Square king = chess::nth_square(record.occupied, std::countr_zero(kings & ~enemies));
  const chess::Bitboard diagonal = chess::bishop_attacks(king, record.occupied);
  const chess::Bitboard straight = chess::rook_attacks(king, record.occupied);
  const chess::Bitboard leaps = chess::knight_attacks(king);
  chess::Bitboard checks = 0;
  for (chess::Bitboard seen = (diagonal | straight | leaps) & record.occupied; seen != 0;) {
    const chess::Bitboard square = bit(chess::pop_lowest(seen));
    const int piece = chess::count(record.occupied & (square - 1));
    const auto among = [&](uint32_t plane) {
      return chess::all_if((plane & enemies) >> piece & 1);
    };
    checks |=
        square &
        ((diagonal & among(ones & ~fours)) | (straight & among(twos & ~(fours & ones))) |
         (leaps & among(~(ones | twos | fours))) | (chess::king_attacks(king) & among(kings)) |
         (pawn_attacks(mover, bit(king)) & among(fours & ~(ones ^ twos))));
  }
  return checks != 0;
}

inline bool gives_check(chess::Entry entry) {
  if (!fits(entry.position, entry.move)) return false;
  entry.position.play(entry.move, [](chess::Bitboard /*skipped*/) { return false; });
  return entry.position.in_check();
}

// Calls `apply` with the variable's function of a Record. The last two are not in a Record.
template <class BitKit, class Apply>
void with_variable(Variable variable, const Apply& apply) {
  using chess::Entry;
  using chess::Move;
  using chess::Record;
  const auto of_entry = [&](auto function) {
    apply([function](const Record& r) { return function(chess::unpack_with<BitKit>(r)); });
  };
  const auto of_kind = [&](Move::Kind kind) {
    apply([kind](const Record& r) { return is_kind(r, kind); });
  };
  switch (variable) {
    case Variable::kScore:
      return apply([](const Record& r) { return r.score; });
    case Variable::kOutcome:
      return apply([](const Record& r) { return r.result + 1; });
    case Variable::kPly:
      return apply([](const Record& r) { return r.ply; });
    case Variable::kRule50:
      return apply([](const Record& r) { return r.rule50; });
    case Variable::kWhiteToMove:
      return apply([](const Record& r) { return !r.black_to_move; });
    case Variable::kPieces:
      return apply([](const Record& r) { return chess::count(r.occupied); });
    case Variable::kInCheck:
      return apply([](const Record& r) { return is_in_check(r); });
    case Variable::kKing:
      return of_entry(
          [](const Entry& e) { return index(e.position.king(e.position.side_to_move)); });
    case Variable::kFromSquare:
      return apply([](const Record& r) { return index(r.move.from()); });
    case Variable::kToSquare:
      return apply([](const Record& r) { return index(uci_target(r.move)); });
    case Variable::kMoved:
      return of_entry([](const Entry& e) {
        return e.move == Move() ? -1 : index(e.position.type_at(e.move.from()));
      });
    case Variable::kCapture:
      return apply([](const Record& r) { return is_capture(r); });
    case Variable::kEnPassant:
      return of_kind(Move::Kind::kEnPassant);
    case Variable::kPromotion:
      return of_kind(Move::Kind::kPromotion);
    case Variable::kCastling:
      return of_kind(Move::Kind::kCastling);
    case Variable::kGivesCheck:
      return of_entry([](const Entry& e) { return gives_check(e); });
    case Variable::kSee:
      return of_entry([](const Entry& e) { return static_exchange(e.position, e.move); });
    case Variable::kSource:
    case Variable::kPlaceholderZero:
      return;
  }
}

// Counts the chosen pieces on a mask's squares. It works on a Record's planes, without unpacking.
template <class BitKit>
class PieceCounter {
 public:
  explicit PieceCounter(PieceChoice choice) : by_turn_(choice.by_turn != 0) {
    using enum chess::PieceType;
    constexpr std::array kTypeOfCode = {kKnight, kBishop, kRook, kQueen,
                                        kPawn,   kKing,   kRook, kPawn};
    for (size_t side = 0; side < 2; ++side) {
      for (size_t code = 0; code < kTypeOfCode.size(); ++code) {
        if (choice.types[side] >> index(kTypeOfCode[code]) & 1)
          wanted_[code] |= uint64_t{UINT32_MAX} << 32 * side;
      }
    }
  }

  int operator()(const chess::Record& record, chess::Bitboard mask) const {
    // The planes are doubled, so that both sides are chosen at once.
    const auto choose = [&](size_t plane, uint64_t if_clear, uint64_t if_set) {
      return if_clear ^ ((if_clear ^ if_set) & record.type_planes[plane] * 0x100000001U);
    };
    const auto among_four = [&](size_t code) {
      return choose(1, choose(0, wanted_[code], wanted_[code + 1]),
                    choose(0, wanted_[code + 2], wanted_[code + 3]));
    };
    const uint64_t second_side =
        record.black_plane ^ (by_turn_ ? -static_cast<uint32_t>(record.black_to_move) : 0);
    const uint64_t on_mask = ~mask == 0 ? (uint64_t{1} << chess::count(record.occupied)) - 1
                                        : BitKit::extract({mask, 0, 0, 0}, record.occupied)[0];
    return chess::count(choose(2, among_four(0), among_four(4)) &
                        ((on_mask & ~second_side) | (on_mask & second_side) << 32));
  }

 private:
  std::array<uint64_t, 8> wanted_{};  // by a Record's code; each half is for a side
  bool by_turn_;
};

}  // namespace sparsefeed::expression
