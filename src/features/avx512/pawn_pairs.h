// The twin of features/pawn_pairs.h. Include it inside an AVX-512 target region.
#pragma once

#include "features/avx512/board.h"

namespace sparsefeed::features::avx512 {

inline constexpr int kMostPawns = 16;

// The 120 pairs of places in a list of pawns, as 16 * earlier + later. The rest pair a place with
// itself.
inline constexpr auto kPlacePairs = [] {
  std::array<ByteList, 2> pairs{};
  int next = 0;
  for (int earlier = 0; earlier < kMostPawns; ++earlier) {
    for (int later = earlier + 1; later < kMostPawns; ++later, ++next)
      pairs[next / 64][next % 64] = static_cast<uint8_t>(16 * earlier + later);
  }
  return pairs;
}();

inline Bytes earlier_in(Bytes pairs) { return as_bytes(raw(as_words(raw(pairs)) >> 4)) & 15; }
inline Bytes later_in(Bytes pairs) { return pairs & 15; }

inline Words number_pairs(Words high, Words low) { return (high * (high - 1) >> 1) + low; }

// A position's pawns in the order of PawnsByFile, and which of kPlacePairs they make.
struct PairedPawns {
  PairedPawns(const Board& board, int files_apart) {
    static constexpr ByteList kByFile = list_of([](int i) { return i % 8 * 8 + i / 8; });
    const Bytes pieces = look_up(board.piece_on_each_square(), to_bytes(kByFile));
    const uint64_t is_pawn = less(pieces, repeated(2));
    count = chess::count(is_pawn);
    pawns = squeeze(is_pawn,
                    select(less(pieces, repeated(1)), to_bytes(kByFile), to_bytes(kByFile) + 64));
    for (size_t half = 0; half < found.size(); ++half) {
      const Bytes earlier = earlier_in(to_bytes(kPlacePairs[half]));
      const Bytes later = later_in(to_bytes(kPlacePairs[half]));
      found[half] =
          less(earlier, later) & less(later, repeated(count)) &
          less(look_up(pawns & 7, later) - look_up(pawns & 7, earlier), repeated(files_apart + 1));
    }
  }

  Bytes pawns;  // 64 * colour + square
  int count;
  std::array<uint64_t, 2> found;
};

// For more pawns or pairs than a vector holds, which no game has.
[[gnu::noinline, gnu::cold]] inline features::Board portable_board(const Board& board) {
  features::Board portable;
  portable.load(*board.record);
  return portable;
}

inline uint16_t* add_pawn_pairs(const Board& board, int files_apart, uint16_t* out) {
  const auto [pawns, pawn_count, found] = PairedPawns(board, files_apart);
  if (pawn_count > kMostPawns)
    return features::add_pawn_pairs(portable_board(board), files_apart, out);
  for (size_t half = 0; half < found.size(); ++half) {
    const Bytes pairs = squeeze(found[half], to_bytes(kPlacePairs[half]));
    const Bytes one = look_up(pawns, earlier_in(pairs));
    const Bytes other = look_up(pawns, later_in(pairs)) & 63;
    store(widen_low(one) << 6 | widen_low(other), out);
    store(widen_high(one) << 6 | widen_high(other), out + 32);
    out += chess::count(found[half]);
  }
  return out;
}

inline int write_rows(const PawnPairs& set, const Board& board, const Rows<uint16_t>& rows) {
  const auto [pawns, pawn_count, found] = PairedPawns(board, PawnPairs::kFilesApart);
  const auto [early, late] = found;
  const int size = chess::count(early) + chess::count(late);
  if (pawn_count > kMostPawns || size > 64) return set.write(portable_board(board), rows);
  const Bytes pairs = scatter(~first(chess::count(early)), squeeze(late, to_bytes(kPlacePairs[1])),
                              squeeze(early, to_bytes(kPlacePairs[0])));

  for (const chess::Color view : {chess::Color::kWhite, chess::Color::kBlack}) {
    const Bytes seen = pawns ^ repeated(board.mirror(view) | 64 * index(view));
    const Bytes ids = select(less(seen, repeated(64)), seen - 8, seen - (64 - 48 + 8));
    const Bytes one = look_up(ids, earlier_in(pairs));
    const Bytes other = look_up(ids, later_in(pairs));
    const Bytes high = one < other ? other : one;
    const Bytes low = one < other ? one : other;
    store(number_pairs(widen_low(high), widen_low(low)), rows[index(view)]);
    store(number_pairs(widen_high(high), widen_high(low)), rows[index(view)] + 32);
  }
  return size;
}

}  // namespace sparsefeed::features::avx512
