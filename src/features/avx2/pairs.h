// The twins of features/pair_listing.h and PairTable::write. Include it inside an AVX2 target
// region.
#pragma once

#include "chess/lanes/attacks.h"
#include "features/avx2/board.h"
#include "features/avx2/bytes.h"

namespace sparsefeed::features::avx2 {

inline void drop_blocked_targets(Attackers& attackers, std::type_identity<Board> /*level*/) {
  namespace lanes = chess::lanes;
  const size_t size = attackers.size;
  for (size_t i = 0; i < size; i += Lanes::kWidth) {
    const lanes::Piece<Lanes> piece(_mm256_cvtepu8_epi64(_mm_loadu_si32(&attackers.square[i])));
    const Lanes occupied = load_lanes(&attackers.occupied[i]);
    const Lanes seen = piece.diagonal_attacks(occupied) | piece.straight_attacks(occupied) |
                       piece.step_attacks(knight_attacks(lanes::kStepOrigin));
    store(load_lanes(&attackers.targets[i]) & seen, &attackers.targets[i]);
  }
}

// The twin of add_all_attacks. Few attackers have more than four targets.
inline uint16_t* add_all_attacks(Attackers& attackers, uint16_t* out,
                                 std::type_identity<Board> /*level*/) {
  const size_t size = attackers.size;
  std::array<uint64_t, Attackers::kRoom> first_four;
  for (size_t i = 0; i < size; i += Lanes::kWidth) {
    const Lanes first_codes = _mm256_cvtepu16_epi64(_mm_loadu_si64(&attackers.first_code[i]));
    Lanes codes = look_up(first_codes, Lanes::table(0x0100010001000100, 0x0908090809080908));
    Lanes rest = load_lanes(&attackers.targets[i]);
    for (int shift = 0; shift < 64; shift += 16) {
      const Lanes below = rest - Lanes(1);
      codes = codes + (count(below & ~rest) << shift);
      rest = rest & below;
    }
    store(codes, &first_four[i]);
  }
  for (size_t i = 0; i < size; ++i) {
    attackers.starts[i] = out;
    const int count = chess::count(attackers.targets[i]);
    std::memcpy(out, &first_four[i], sizeof(uint64_t));
    if (count > 4) add_attacks(attackers.first_code[i], attackers.targets[i], out);
    out += count;
  }
  return out;
}

// The kernel pieces on the squares in the low six bits of each word.
inline Words pieces_on(const Board& board, Words squares) {
  const Bytes places = as_bytes(raw((squares & 15) | 0x8000));
  const auto in_quarter = [&](size_t first) {
    return as_words(raw(look_up(in_both_halves(&board.piece_on()[first]), places)));
  };
  const auto odd = (squares & 16) == 16;
  return (squares & 32) == 32 ? (odd ? in_quarter(48) : in_quarter(32))
                              : (odd ? in_quarter(16) : in_quarter(0));
}

// Many entries miss the cache. Each is asked for this many pairs before it is needed, so that the
// waiting overlaps with the work on other positions.
inline constexpr size_t kPairsAhead = 64;

inline void prefetch_eight(const PairTable& table, const uint32_t* places) {
  for (int i = 0; i < 8; ++i)
    __builtin_prefetch(table.narrow_entries() + PairTable::kColumns * places[i]);
}

// Turns one position's codes into places.
inline void find_places(const PairTable& table, const Board& board, size_t position,
                        PairLists& lists) {
  const uint32_t stride = table.stride();
  // Few lists are longer than the overhang, and the rest save a branch.
  const size_t start = lists.starts[position];
  const size_t end = std::max<size_t>(lists.starts[position + 1], start + PairLists::kOverhang);
  for (size_t i = start; i < end; i += 16) {
    const Words codes = as_words(load_lanes(&lists.codes[i]).raw);
    const Words targets = pieces_on(board, codes);
    store(raw(widen_half<0>(codes) * stride + widen_half<0>(targets)), &lists.places[i]);
    store(raw(widen_half<1>(codes) * stride + widen_half<1>(targets)), &lists.places[i + 8]);
  }
}

// A place is 128 times the first pawn's byte, plus twice the second's square, plus its colour.
inline void list_pawn_places(const PairedPawns& pairs, size_t position, PairLists& lists) {
  const Bytes seconds = (pairs.pawns() & 63) << 1 | pairs.pawns() >> 6;
  uint32_t* out = &lists.places[lists.starts[position]];
  for (int done = 0; done < std::max(pairs.size(), PairedPawns::kUsualPairs); done += 16) {
    const Words places = widen(look_up(pairs.pawns(), pairs.earlier(done))) << 7 |
                         widen(look_up(seconds, pairs.later(done)));
    store(raw(widen_half<0>(places)), out + done);
    store(raw(widen_half<1>(places)), out + done + 8);
  }
  lists.starts[position + 1] = static_cast<uint16_t>(lists.starts[position] + pairs.size());
}

// For narrow rows it lists the pairs' places, and their codes only on the way to those.
inline void list_pairs(const PairTable& table, std::span<const Board> boards, Attackers& scratch,
                       PairLists& lists) {
  const bool has_direct_way =
      lists.for_narrow_rows && table.kind() == PairTable::Kind::kPawnPairs &&
      std::ranges::all_of(boards, [](const Board& board) { return board.pawns.fits(); });
  if (has_direct_way) {
    for (size_t k = 0; k < boards.size(); ++k) list_pawn_places(boards[k].pawns, k, lists);
  } else {
    features::list_pairs(table, boards, scratch, lists);
    if (!lists.for_narrow_rows) return;
    for (size_t k = 0; k < boards.size(); ++k) find_places(table, boards[k], k, lists);
  }
  std::fill_n(&lists.places[lists.starts[boards.size()]], kPairsAhead + PairLists::kOverhang, 0);
  for (size_t i = 0; i < kPairsAhead; i += 8) prefetch_eight(table, &lists.places[i]);
}

// Takes eight pairs at a time.
inline Counts write_pairs(const PairTable& table, const Board& board, const PairLists& lists,
                          size_t position, Rows<uint16_t> rows) {
  using enum chess::Color;
  const ColumnPicker columns(PairTable::column_of(kWhite, board.king(kWhite)),
                             PairTable::column_of(kBlack, board.king(kBlack)));
  const uint32_t* places = &lists.places[lists.starts[position]];
  const int size = lists.starts[position + 1] - lists.starts[position];
  size_t white_count = 0;
  size_t black_count = 0;
  for (int done = 0; done < std::max(size, 1); done += 8) {
    prefetch_eight(table, places + done + kPairsAhead);
    const Words indices = columns.pick(table.narrow_entries(), places + done);
    const auto found = not_full(indices | from_word_on(size - done));
    store_halves(squeeze(found, indices), rows[0] + white_count, rows[1] + black_count);
    white_count += chess::count(found[0]);
    black_count += chess::count(found[1]);
  }
  return {static_cast<int>(white_count), static_cast<int>(black_count)};
}

}  // namespace sparsefeed::features::avx2
