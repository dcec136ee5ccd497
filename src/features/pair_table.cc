#include "features/pair_table.h"

#include "chess/attacks.h"

namespace sparsefeed::features {
namespace {

using Kind = PairTable::Kind;

int pieces_in(Kind kind) { return kind == Kind::kAttacks ? kPieces : 2; }

// With some to spare, for a code past a list's end may be read with any piece as its target.
size_t entry_count(Kind kind) {
  return PairTable::kColumns * (pieces_in(kind) * make_pair_code(pieces_in(kind), 0, 0) + kPieces);
}

chess::Bitboard second_squares(Kind kind, int piece, int from) {
  if (kind == Kind::kPawnPairs) return piece % 6 == 0 ? ~chess::Bitboard{1} << from : 0;
  return attacks(static_cast<chess::Color>(piece / 6), static_cast<chess::PieceType>(piece % 6),
                 static_cast<chess::Square>(from), 0);
}

}  // namespace

size_t PairTable::bytes_for(Kind kind, int inputs) {
  return entry_count(kind) * (is_wide(inputs) ? sizeof(uint32_t) : sizeof(uint16_t));
}

PairTable::PairTable(Kind kind, int inputs, const IndexOf& index_of)
    : kind_(kind),
      stride_(pieces_in(kind)),
      narrow_(is_wide(inputs) ? 0 : entry_count(kind), UINT16_MAX),
      wide_(is_wide(inputs) ? entry_count(kind) : 0, UINT32_MAX) {
  for (int piece = 0; piece < kPieces; ++piece) {
    for (int from = 0; from < 64; ++from) {
      for (chess::Bitboard rest = second_squares(kind, piece, from); rest != 0;)
        fill(piece, from, index(chess::pop_lowest(rest)), index_of);
    }
  }
}

PairTable::PairTable(Kind kind, const IndexTable& table)
    : PairTable(kind, table.inputs, [&](const Question& asked) {
        const size_t pieces = pieces_in(kind);
        const size_t step = kPieces / pieces;
        const size_t row = ((2 * asked.view + asked.half) * pieces + asked.piece / step) * pieces +
                           asked.target / step;
        return table.entries[(row * 64 + asked.from) * 64 + asked.to];
      }) {}

void PairTable::fill(int piece, int from, int to, const IndexOf& index_of) {
  for (int target = 0; target < kPieces; target += kPieces / pieces_in(kind_)) {
    for (const int view : {0, 1}) {
      for (const int half : {0, 1}) {
        const Question asked{view, half, piece, from, target, to};
        const int32_t index = index_of(asked);
        if (index == kNoFeature) continue;
        put(asked, index);
        // Either of two pawns may be listed first.
        if (kind_ == Kind::kPawnPairs) put({view, half, target, to, piece, from}, index);
      }
    }
  }
}

void PairTable::put(const Question& asked, int32_t index) {
  const auto [view, half, piece, from, target, to] = asked;
  const size_t place =
      size_t{stride_} * make_pair_code(kernel_piece(piece), from, to) + kernel_piece(target);
  const size_t entry = kColumns * place + (2 * view + half);
  if (narrow_.empty()) {
    wide_[entry] = index;
  } else {
    narrow_[entry] = static_cast<uint16_t>(index);
  }
  reach_[kernel_piece(piece)][from] |= chess::Bitboard{1} << to;
  attackers_of_[target % 6][piece % 6] = ~chess::Bitboard{0};
  files_apart_ = std::max(files_apart_, std::abs(from % 8 - to % 8));
}

}  // namespace sparsefeed::features
