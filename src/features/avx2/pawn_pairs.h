// The twins of features/pawn_pairs.h and add_pawn_pairs. Include it inside an AVX2 target region.
#pragma once

#include "features/avx2/board.h"

namespace sparsefeed::features::avx2 {

// Leaves the result in each board's `pawns`.
inline void pair_pawns(std::span<Board> boards, int files_apart) {
  for (Board& board : boards) board.pawns.sort(board.by_square);
  for (Board& board : boards) board.pawns.pair(files_apart);
}

inline uint16_t* add_pawn_pairs(const Board& board, int files_apart, uint16_t* out) {
  const PairedPawns& pairs = board.pawns;
  if (!pairs.fits()) return features::add_pawn_pairs(board, files_apart, out);
  for (int done = 0; done < std::max(pairs.size(), PairedPawns::kUsualPairs); done += 16) {
    const auto words_at = [&](Bytes places) { return widen(look_up(pairs.pawns(), places)); };
    store(raw(words_at(pairs.earlier(done)) << 6 | (words_at(pairs.later(done)) & 63)), out + done);
  }
  return out + pairs.size();
}

inline Words number_pairs(Words high, Words low) { return (high * (high - 1) >> 1) + low; }

inline int write_rows(const PawnPairs& set, const Board& board, const Rows<uint16_t>& rows) {
  using enum chess::Color;
  const PairedPawns& pairs = board.pawns;
  if (!pairs.fits()) return set.write(board, rows);
  const Bytes seen = pairs.pawns() ^ by_view(upright_and_mirrored(kWhite, board.king(kWhite)),
                                             64 | upright_and_mirrored(kBlack, board.king(kBlack)));
  const Bytes ids = seen - 8 - ((seen & 64) >> 2);
  const auto [white, black] = rows;
  for (int done = 0; done < std::max(pairs.size(), PairedPawns::kUsualPairs); done += 16) {
    const Bytes one = look_up(ids, pairs.earlier(done));
    const Bytes other = look_up(ids, pairs.later(done));
    const Bytes high = one < other ? other : one;
    const Bytes low = one < other ? one : other;
    store_halves(number_pairs(widen_first_eight(high), widen_first_eight(low)), white + done,
                 black + done);
    store_halves(number_pairs(widen_last_eight(high), widen_last_eight(low)), white + done + 8,
                 black + done + 8);
  }
  return pairs.size();
}

}  // namespace sparsefeed::features::avx2
