#include "expression/evaluator.h"

#include <gtest/gtest.h>

#include "chess/fen.h"
#include "chess/moves.h"
#include "expression/operations.h"
#include "support/errors.h"
#include "support/expressions.h"
#include "support/games.h"

namespace sparsefeed::expression {
namespace {

std::vector<Word> results(std::string text, std::span<const chess::Record> records,
                          CpuLevel level = cpu_level()) {
  const Expression expression({"column", std::move(text)}, Use::kColumn);
  std::vector<Word> words(records.size());
  Evaluator(expression, level).run({records}, words);
  return words;
}

Word result(std::string text, std::string_view fen = chess::kStartFen,
            std::string_view move = "e2e4") {
  chess::Entry entry = chess::parse_fen(fen);
  for (const chess::Move legal : legal_moves(entry.position)) {
    if (to_uci(legal) == move) entry.move = legal;
  }
  EXPECT_EQ(to_uci(entry.move), move);
  return results(std::move(text), std::array{pack(entry)})[0];
}

TEST(Evaluator, SeeFollowsTheExchange) {
  EXPECT_EQ(result("see", "4k3/8/2p5/3p4/8/8/3R4/3RK3 w", "d2d5"), -300);
  EXPECT_EQ(result("see", "8/8/4k3/3p4/8/8/3R4/3RK3 w", "d2d5"), 100);
  EXPECT_EQ(result("see", "3rk3/2P5/8/8/8/8/8/4K3 w", "c7d8q"), 400);
  EXPECT_EQ(result("see", "4k3/4n3/8/3p4/8/8/8/3QR1K1 w", "d1d5"), -800);
  // The pawn that is taken en passant opens the file.
  EXPECT_EQ(result("see", "4k3/8/8/3pP3/8/8/3r4/7K w - d6", "e5d6"), 0);
}

TEST(Evaluator, CastlingIsNoCaptureAndGoesWhereUciSays) {
  const std::string_view fen = "5k2/8/8/8/8/8/8/4K2R w K -";
  EXPECT_EQ(result("castling and gives_check and not capture and see == 0", fen, "e1g1"), 1);
  EXPECT_EQ(result("to_square", fen, "e1g1"), 6);
  EXPECT_EQ(result("to_square", "4k3/8/8/8/8/8/8/5K1R w H -", "f1h1"), 7);
}

TEST(Evaluator, WithoutAMoveNothingHasMoved) {
  EXPECT_EQ(result("moved", chess::kStartFen, "0000"), -1);
  EXPECT_EQ(result("capture or see or gives_check or to_square", chess::kStartFen, "0000"), 0);
}

// A chain of one entry in a binpack may have any bits for its move.
TEST(Evaluator, AnyMoveGivesValuesInRange) {
  std::vector<chess::Record> records(
      1 << 16, pack(chess::parse_fen("r3k2r/1P2q3/8/3pP3/1n6/8/6p1/R3K2R w KQkq d6")));
  for (uint16_t bits = 0; chess::Record & record : records)
    record.move = chess::Move::from_bits(bits++);
  for (const VariableInfo& variable : kVariables) {
    if (!variable.needs.has(chess::Field::kMove)) continue;
    const auto [least, most] = std::ranges::minmax(results(std::string(variable.name), records));
    EXPECT_GE(least, variable.least) << variable.name;
    EXPECT_LE(most, variable.most) << variable.name;
  }
}

TEST(Evaluator, WherePythonWouldRaiseItNamesThePlaceAndThePosition) {
  EXPECT_ERROR(result("1 + 1 // ply"), kMismatch,
               "column: division by zero, for the position " + std::string(chess::kStartFen) +
                   ", move e2e4, score 0\n    1 + 1 // ply\n          ^");
  EXPECT_ERROR(result("ply ** -1"), kMismatch, "division by zero");
  EXPECT_ERROR(result("sqrt(ply - 1)"), kMismatch, "root of a negative");
  EXPECT_ERROR(result("[1, 2][ply - 3]"), kMismatch, "index is out of range");
  EXPECT_ERROR(result("(ply and (m := 1)) + m"), kMismatch, "has no value");
  EXPECT_ERROR(result("pieces ** 13"), kMismatch, "9e18");
  EXPECT_ERROR(result("int(pieces * 1e18)"), kMismatch, "9e18");
  EXPECT_ERROR(result("exp(pieces * 23) > 0"), kMismatch, "too large");
  EXPECT_ERROR(result("pieces * 1e38"), kMismatch, "too large for float32");
}

TEST(Evaluator, WhatPythonPassesOverCannotFail) {
  EXPECT_EQ(result("(ply and 1 // ply) + (1 // ply if ply else 2) + (0 < ply < 1 // ply)"), 2);
  EXPECT_EQ(result("not ply or [1][ply + 5]"), 1);
  EXPECT_EQ(result("sigmoid(pieces * 1e300) == 1 and sigmoid(pieces * -1e300) == 0"), 1);
}

TEST(Evaluator, WholeNumbersAreExactPastThoseOfADouble) {
  EXPECT_EQ(result("(pieces - 1) ** 12 + 2"), 787'662'783'788'549'763);
  EXPECT_EQ(result("-(pieces - 1) ** 12 % 1000"), 239);
}

TEST(Evaluator, TheExponentialIsWithinTwoUnitsOfTheLastPlace) {
  Random random(1);
  for (int i = 0; i < 20'000; ++i) {
    const double x =
        (static_cast<double>(random.below(1 << 30)) / (1 << 30) - 0.5) * (i % 2 == 0 ? 1410 : 4);
    ASSERT_LE(std::abs(to_word(exponential(x)) - to_word(std::exp(x))), 2) << x;
  }
  EXPECT_EQ(exponential(0), 1);
  EXPECT_EQ(exponential(-1e9), 0);
  EXPECT_EQ(exponential(710), INFINITY);
}

TEST(Evaluator, EveryVariableIsTheSameAtEveryCpuLevel) {
  std::vector<chess::Record> records;
  for (const chess::Entry& entry : test::random_games(2, 40)) records.push_back(pack(entry));
  for (const VariableInfo& variable : std::span(kVariables).first(kVariables.size() - 1)) {
    const std::string text = fmt::format("ply % 3 and {}", variable.name);
    EXPECT_EQ(results(text, records), results(text, records, CpuLevel::kPortable)) << text;
  }
}

TEST(Evaluator, RandomExpressionsGiveTheSameBitsAtEveryCpuLevelAndStayInTheirRanges) {
  Random random(3);
  int compiled = 0;
  for (int i = 0; i < 1500; ++i) {
    const std::string text = test::random_expression(random, 1 + i % 5);
    try {
      const Expression expression({"it", text}, i % 3 == 0 ? Use::kChance : Use::kColumn);
      ASSERT_EQ(test::disagreement_over(expression), "") << text;
      ++compiled;
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kInvalidArgument) << error.what();
    }
  }
  EXPECT_GT(compiled, 1200);
}

}  // namespace
}  // namespace sparsefeed::expression
