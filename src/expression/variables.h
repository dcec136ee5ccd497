// The names that an expression has for the facts of an entry.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "chess/fields.h"

namespace sparsefeed::expression {

enum class Variable : uint8_t {
  kScore,
  kOutcome,
  kPly,
  kRule50,
  kWhiteToMove,
  kPieces,
  kInCheck,
  kKing,
  kFromSquare,
  kToSquare,
  kMoved,
  kCapture,
  kEnPassant,
  kPromotion,
  kCastling,
  kGivesCheck,
  kSee,
  kSource,
  kPlaceholderZero,
};

struct VariableInfo {
  std::string_view name;
  int least = 0;
  int most = 1;
  chess::Fields needs;
  bool needs_board = false;  // so it is worked out only for the entries that ask
};

// By Variable. The outcome is loaded in half points.
inline constexpr auto kVariables = [] {
  using enum chess::Field;
  return std::to_array<VariableInfo>({
      {"score", INT16_MIN, INT16_MAX, {kScore}},
      {"outcome", 0, 2, {kResult}},
      {"ply", 0, UINT16_MAX, {kPly}},
      {"rule50", 0, UINT8_MAX},
      {"white_to_move"},
      {"pieces", 2, 32},
      {"in_check", 0, 1, {}, true},
      {"king", 0, 63, {}, true},
      {"from_square", 0, 63, {kMove}},
      {"to_square", 0, 63, {kMove}},
      {"moved", -1, 5, {kMove}, true},
      {"capture", 0, 1, {kMove}},
      {"en_passant", 0, 1, {kMove}},
      {"promotion", 0, 1, {kMove}},
      {"castling", 0, 1, {kMove}},
      {"gives_check", 0, 1, {kMove}, true},
      {"see", -900, 1700, {kMove}, true},
      {"source", 0, 63},
      {"placeholder_zero", 0, 1, {kScore, kPly, kResult}},
  });
}();

constexpr const VariableInfo& info_of(Variable variable) {
  return kVariables[static_cast<size_t>(variable)];
}

// The pieces that count(), ours() or theirs() asks about.
struct PieceChoice {
  // Sets of PieceTypes: White's and Black's, or with `by_turn` the mover's and the other side's.
  std::array<uint16_t, 2> types{};
  uint32_t by_turn = 0;
};

}  // namespace sparsefeed::expression
