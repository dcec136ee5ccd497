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

// Also fetches the pairs' entries. Many miss the cache, and the misses overlap only in a loop that
// does nothing else.
inline void list_pairs(const PairTable& table, std::span<const Board> boards, Attackers& scratch,
                       PairLists& lists) {
  features::list_pairs(table, boards, scratch, lists);
  const uint16_t* entries = table.narrow_entries();
  if (entries == nullptr) return;
  const Numbers stride = table.stride();
  for (size_t k = 0; k < boards.size(); ++k) {
    // Few lists are longer than the overhang, and the rest save a branch.
    const size_t end =
        std::max<size_t>(lists.starts[k + 1], lists.starts[k] + PairLists::kOverhang);
    for (size_t i = lists.starts[k]; i < end; i += 16) {
      const Words codes = as_words(load_lanes(&lists.codes[i]).raw);
      const Words targets = pieces_on(boards[k], codes);
      store((widen_half<0>(codes) * stride + widen_half<0>(targets)).raw, &lists.places[i]);
      store((widen_half<1>(codes) * stride + widen_half<1>(targets)).raw, &lists.places[i + 8]);
    }
  }
  const size_t total = lists.starts[boards.size()];
  std::fill_n(&lists.places[total], 8, 0);
  for (size_t eight = 0; eight < total; eight += 8) {
    for (size_t i = eight; i < eight + 8; ++i)
      std::memcpy(&lists.entries[i], entries + PairTable::kColumns * lists.places[i],
                  sizeof(uint64_t));
  }
}

// Takes eight pairs at a time.
inline Counts write_pairs(const PairTable& /*table*/, const Board& board, const PairLists& lists,
                          size_t position, Rows<uint16_t> rows) {
  using enum chess::Color;
  constexpr int kUsualPairs = 24;
  const ColumnPicker columns(PairTable::column_of(kWhite, board.king(kWhite)),
                             PairTable::column_of(kBlack, board.king(kBlack)));
  const uint64_t* entries = &lists.entries[lists.starts[position]];
  const auto size = static_cast<int>(lists.codes_of(position).size());
  size_t white_count = 0;
  size_t black_count = 0;
  for (int done = 0; done < std::max(size, kUsualPairs); done += 8) {
    const Words indices = columns.pick(entries + done);
    const auto found = not_full(indices | from_word_on(size - done));
    store_halves(squeeze(found, indices), rows[0] + white_count, rows[1] + black_count);
    white_count += chess::count(found[0]);
    black_count += chess::count(found[1]);
  }
  return {static_cast<int>(white_count), static_cast<int>(black_count)};
}

}  // namespace sparsefeed::features::avx2
