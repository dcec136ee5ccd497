#include "chess/moves.h"

#include <gtest/gtest.h>

#include "base/random.h"
#include "chess/fen.h"

namespace sparsefeed::chess {
namespace {

uint64_t perft(const Position& position, int depth) {
  const std::vector<Move> moves = legal_moves(position);
  if (depth == 1) return moves.size();
  uint64_t leaves = 0;
  for (const Move move : moves) {
    Position after = position;
    after.play(move);
    leaves += perft(after, depth - 1);
  }
  return leaves;
}

uint64_t perft(std::string_view fen, int depth) { return perft(parse_fen(fen).position, depth); }

TEST(Moves, PerftMatchesThePublishedCounts) {
  EXPECT_EQ(perft(kStartFen, 4), 197'281);
  EXPECT_EQ(perft("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -", 4),
            4'085'603);
  EXPECT_EQ(perft("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 5), 674'624);
  EXPECT_EQ(perft("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq -", 4), 422'333);
  EXPECT_EQ(perft("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", 3), 62'379);
}

TEST(Moves, PerftMatchesInChess960) {
  EXPECT_EQ(perft("bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf - 2 9", 4), 326'672);
  EXPECT_EQ(perft("2nnrbkr/p1qppppp/8/1ppb4/6PP/3PP3/PPP2P2/BQNNRBKR w HEhe - 1 9", 4), 667'366);
}

TEST(Moves, ADoublePushSetsTheEnPassantSquareOnlyIfTheCaptureIsLegal) {
  const auto sets_square = [](std::string_view fen) {
    Position position = parse_fen(fen).position;
    position.play({make_square(4, 1), make_square(4, 3)});
    return position.en_passant == bit(make_square(4, 2));
  };
  EXPECT_FALSE(sets_square(kStartFen));
  EXPECT_FALSE(sets_square("8/8/8/8/k2p3R/8/4P3/4K3 w")) << "both pawns leave the rank";
  EXPECT_FALSE(sets_square("3k4/8/8/8/3p4/8/4P3/3RK3 w")) << "pinned on the file";
  EXPECT_FALSE(sets_square("8/8/8/7k/3p4/8/4P3/3BK3 w")) << "an uncovered check";
  EXPECT_TRUE(sets_square("8/8/1k6/8/3p4/8/4P3/4K1B1 w")) << "captures along the pin";
  EXPECT_TRUE(sets_square("8/8/8/5k2/3p4/8/4P3/4K3 w")) << "captures the checker";
  EXPECT_TRUE(sets_square("3k4/8/8/8/3p1p2/8/4P3/3RK3 w")) << "one of two is free";
}

TEST(Bitboard, NthSquareAgreesWithCounting) {
  Random random(1);
  for (int i = 0; i < 2000; ++i) {
    const Bitboard squares = i == 0 ? ~Bitboard{0} : random.next() & random.next();
    int n = 0;
    for (Bitboard rest = squares; rest != 0; ++n)
      ASSERT_EQ(nth_square(squares, n), pop_lowest(rest));
  }
}

}  // namespace
}  // namespace sparsefeed::chess
