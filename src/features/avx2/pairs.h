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

// Many attacks' entries miss the cache. Each is asked for this many pairs before it is needed, so
// that the waiting overlaps with the work on other positions.
inline constexpr size_t kPairsAhead = 64;

// So many are always looked up, which saves most positions a mispredicted branch.
inline constexpr int kUsualAttacks = 24;
inline constexpr int kUsualPawnPairs = 32;

inline void prefetch_eight(const PairTable& table, const uint32_t* places) {
  for (int i = 0; i < 8; ++i)
    __builtin_prefetch(table.narrow_entries() + PairTable::kColumns * places[i]);
}

// For narrow rows it adds the places of attacks, and leaves pawns to write_pairs.
inline void list_pairs(const PairTable& table, std::span<const Board> boards, Attackers& scratch,
                       PairLists& lists) {
  if (lists.for_narrow_rows && table.kind() == PairTable::Kind::kPawnPairs) return;
  features::list_pairs(table, boards, scratch, lists);
  if (!lists.for_narrow_rows) return;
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
  std::fill_n(&lists.places[lists.starts[boards.size()]], kPairsAhead + PairLists::kOverhang, 0);
  for (size_t i = 0; i < kPairsAhead; i += 8) prefetch_eight(table, &lists.places[i]);
}

// Appends the features of eight pairs at a time to both rows.
class PairWriter {
 public:
  PairWriter(const PairTable& table, const Board& board, Rows<uint16_t> rows)
      : entries_(table.narrow_entries()),
        columns_(PairTable::column_of(chess::Color::kWhite, board.king(chess::Color::kWhite)),
                 PairTable::column_of(chess::Color::kBlack, board.king(chess::Color::kBlack))),
        rows_(rows) {}

  // Only the first `real` of the eight count, which may be more than eight, or less than none.
  void add(const auto* places, int real) {
    const Words indices = columns_.pick(entries_, places);
    const auto found = not_full(indices | from_word_on(real));
    store_halves(squeeze(found, indices), rows_[0] + white_count_, rows_[1] + black_count_);
    white_count_ += chess::count(found[0]);
    black_count_ += chess::count(found[1]);
  }

  Counts counts() const { return {static_cast<int>(white_count_), static_cast<int>(black_count_)}; }

 private:
  const uint16_t* entries_;
  ColumnPicker columns_;
  Rows<uint16_t> rows_;
  size_t white_count_ = 0;
  size_t black_count_ = 0;
};

inline Counts write_pawn_pairs(const PairTable& table, const Board& board, Rows<uint16_t> rows) {
  const PairedPawns& pairs = board.pawns;
  // In a sum with several sets of pawn pairs, the board has the last one's.
  if (!pairs.fits() || pairs.files_apart() < table.files_apart()) {
    std::array<uint16_t, kRowSlack> codes;
    return table.write(
        board, {codes.data(), features::add_pawn_pairs(board, table.files_apart(), codes.data())},
        rows);
  }
  // A place is 128 * the first pawn's byte + twice the second's square + its colour.
  const Bytes seconds = (pairs.pawns() & 63) << 1 | pairs.pawns() >> 6;
  PairWriter writer(table, board, rows);
  for (int done = 0; done < std::max(pairs.size(), kUsualPawnPairs); done += 16) {
    std::array<uint16_t, 16> places;
    store(raw(widen(look_up(pairs.pawns(), pairs.earlier(done))) << 7 |
              widen(look_up(seconds, pairs.later(done)))),
          places.data());
    writer.add(places.data(), pairs.size() - done);
    writer.add(&places[8], pairs.size() - done - 8);
  }
  return writer.counts();
}

inline Counts write_pairs(const PairTable& table, const Board& board, const PairLists& lists,
                          size_t position, Rows<uint16_t> rows) {
  if (table.kind() == PairTable::Kind::kPawnPairs) return write_pawn_pairs(table, board, rows);
  const uint32_t* places = &lists.places[lists.starts[position]];
  const auto size = static_cast<int>(lists.codes_of(position).size());
  PairWriter writer(table, board, rows);
  for (int done = 0; done < std::max(size, kUsualAttacks); done += 8) {
    prefetch_eight(table, places + done + kPairsAhead);
    writer.add(places + done, size - done);
  }
  return writer.counts();
}

}  // namespace sparsefeed::features::avx2
