#include "chess/fen.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/games.h"

namespace sparsefeed::chess {
namespace {

std::string normalized(std::string_view fen) {
  const Entry entry = parse_fen(fen);
  return to_fen(entry.position, entry.ply);
}

TEST(Fen, RandomPositionsSurviveTheRoundTrip) {
  for (const Entry& entry : test::random_games(1, 60)) {
    const Entry parsed = parse_fen(to_fen(entry.position, entry.ply));
    ASSERT_EQ(parsed.position, entry.position) << to_fen(entry.position, entry.ply);
    ASSERT_EQ(parsed.ply, entry.ply);
  }
}

TEST(Fen, LaterFieldsAndStrayBlanksAreOptional) {
  EXPECT_EQ(normalized("k7/8/8/8/8/8/8/7K b"), "k7/8/8/8/8/8/8/7K b - - 0 1");
  EXPECT_EQ(normalized(" k7/8/8/8/8/8/8/7K\tw  - - 7 0\r\n"), "k7/8/8/8/8/8/8/7K w - - 7 1");
}

TEST(Fen, AnEnPassantSquareThatNoPawnCanUseIsDropped) {
  EXPECT_EQ(normalized("4k3/8/8/8/4P3/8/8/4K3 b - e3"), "4k3/8/8/8/4P3/8/8/4K3 b - - 0 1");
  EXPECT_EQ(normalized("4k3/8/8/8/3pP3/8/8/4K3 b - e3"), "4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 1");
}

TEST(Fen, Chess960RightsNameTheirRooks) {
  EXPECT_EQ(normalized("1r2k1r1/8/8/8/8/8/8/1R3KR1 w KQkq"),
            "1r2k1r1/8/8/8/8/8/8/1R3KR1 w GBgb - 0 1");
}

TEST(Fen, EachKindOfMistakeIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "it has 0 fields"},
      {"k7/8/8/8/8/8/7K w", "the board has 7 ranks"},
      {"k8/8/8/8/8/8/8/7K w", "rank 8 has 9 squares"},
      {"k7/8/8/8/8/8/8/8K w", "rank 1 has 9 squares"},
      {"k7/8/8/8/3X4/8/8/7K w", "'X' on rank 4 is not a piece"},
      {"k7/8/8/8/8/8/8/8 w", "not exactly one king a side"},
      {"kP6/8/8/8/8/8/8/7K w", "a pawn on the first or last rank"},
      {"k7/8/8/8/NNNNNNNN/NNNNNNNN/NNNNNNNN/NNNNNNNK w", "more than 32 pieces"},
      {"k7/8/8/8/8/8/8/7K white", "the side to move is 'white'"},
      {"k7/8/8/8/8/8/8/7K w K", "castling right K has no king and rook"},
      {"k7/8/8/8/8/8/8/7K w \xff", "'\\xff' is not a castling right"},
      {"k7/8/8/8/8/8/8/7K w - e9", "'e9' is not a square"},
      {"k7/8/8/8/8/8/8/7K w - e6", "no pawn has just skipped"},
      {"k7/8/8/8/8/8/8/7K w - - -1 1", "the half-move clock is '-1'"},
      {"k7/8/8/8/8/8/8/7K w - - 0 99999999999", "the move number"},
      {std::string(1000, '8'), "longer than 256 bytes"},
  };
  for (const auto& mistake : cases) {
    EXPECT_ERROR(parse_fen(mistake.first), kInvalidArgument, mistake.second);
  }
}

TEST(Uci, CastlingIsTheKingsStepExceptInChess960) {
  using enum Move::Kind;
  EXPECT_EQ(to_uci({make_square(4, 7), make_square(0, 7), kCastling}), "e8c8");
  EXPECT_EQ(to_uci({make_square(5, 0), make_square(6, 0), kCastling}), "f1g1");
  EXPECT_EQ(to_uci({make_square(6, 6), make_square(7, 7), kPromotion, PieceType::kRook}), "g7h8r");
  EXPECT_EQ(to_uci({}), "0000");
}

}  // namespace
}  // namespace sparsefeed::chess
