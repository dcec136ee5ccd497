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

// For more pawns or pairs than a vector holds, which no game has.
[[gnu::noinline, gnu::cold]] inline int write_crowded(const PawnPairs& set,
                                                      const chess::Record& record, Rows rows) {
  features::Board board;
  board.load(record);
  return set.write(board, rows);
}

inline int write_rows(const PawnPairs& set, const Board& board, const Rows& rows) {
  static constexpr ByteList kByFile = list_of([](int i) { return i % 8 * 8 + i / 8; });
  const Bytes pieces = look_up(board.piece_on_each_square(), to_bytes(kByFile));
  const uint64_t is_pawn = less(pieces, repeated(2));
  const int pawn_count = chess::count(is_pawn);
  // A pawn is its square, and 64 more if it is black.
  const Bytes pawns = squeeze(
      is_pawn, select(less(pieces, repeated(1)), to_bytes(kByFile), to_bytes(kByFile) + 64));

  const auto neighbours_among = [&](const ByteList& candidates) {
    const Bytes earlier = earlier_in(to_bytes(candidates));
    const Bytes later = later_in(to_bytes(candidates));
    return less(earlier, later) & less(later, repeated(pawn_count)) &
           less(look_up(pawns & 7, later) - look_up(pawns & 7, earlier), repeated(2));
  };
  const uint64_t early = neighbours_among(kPlacePairs[0]);
  const uint64_t late = neighbours_among(kPlacePairs[1]);
  const int size = chess::count(early) + chess::count(late);
  if (pawn_count > kMostPawns || size > 64) return write_crowded(set, *board.record, rows);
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
