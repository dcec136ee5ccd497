#include "expression/expression.h"

#include <gmock/gmock.h>

#include "support/errors.h"

namespace sparsefeed::expression {
namespace {

Expression keep(std::string text) { return {{"keep", std::move(text)}, Use::kChance}; }
Expression column(std::string text) { return {{"column", std::move(text)}, Use::kColumn}; }

std::string times(size_t count, std::string_view text) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Expression, AnErrorShowsThePlaceAndTheNearestName) {
  EXPECT_ERROR(keep("abs(scor) < 3"), kInvalidArgument,
               "keep: unknown name 'scor'; did you mean score?\n    abs(scor) < 3\n        ^");
  EXPECT_ERROR(keep("ply > 1  # d\u00e9but\r\nand Sigmoid(ply)\r\nand 1"), kInvalidArgument,
               "keep, line 2: unknown function 'Sigmoid'; did you mean sigmoid?\n"
               "    and Sigmoid(ply)\n        ^");
  EXPECT_ERROR(keep(times(50, "ply + ") + "pli" + times(50, " + ply")), kInvalidArgument,
               "\n    ..." + times(10, "ply + ") + "pli" + times(9, " + ply") + " + ...\n" +
                   times(67, " ") + "^");
}

TEST(Expression, WhatIsNotInTheLanguageIsRefusedWithTheCause) {
  for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"  # nothing", "is empty"},
           {"ply >", "expected a value, not the end"},
           {"(ply", "expected ')'"},
           {"ply 3", "expected an operator"},
           {"1 if ply", "expected 'else'"},
           {"ply > 1, ply < 9", "not with a comma"},
           {"ply > 1 && ply < 9", "write and"},
           {"!in_check", "write not"},
           {"ply = 3", "write =="},
           {"ply \u2265 3", "write >="},
           {"1 << ply", "no shifts"},
           {"result", "did you mean outcome?"},
           {"round(ply)", "the functions are abs, min"},
           {"ply > 1\nnot in_check", "join conditions with and"},
           {"true", "did you mean True?"},
           {"score.real", "not part of the language"},
           {"__import__('os')", "unknown function"},
           {"1.2.3", "is no number"},
           {"0x", "is no number"},
           {"1e999", "out of range"},
           {"18446744073709551616", "out of range"},
           {"0xffffffffffffffff + 1", "can only be a mask"},
           {"count('P)", "never closed"},
           {"count(P)", "letters in quotes"},
           {"count('PX')", "PNBRQK"},
           {"count('')", "no letters"},
           {"count('P', 0.5)", "must be a whole number"},
           {"'P'", "go only into count()"},
           {"in_check()", "is no function"},
           {"count > 3", "is a function"},
           {"min(ply)", "two numbers or more"},
           {"abs(1, 2)", "takes one number"},
           {"ply ** 0.5", "must be whole"},
           {"[1, 2][outcome]", "must be whole"},
           {"[][0]", "the list is empty"},
           {"[[1]][0][0]", "only a list of numbers"},
           {"(1, 2)", "a list is no number"},
           {"ply in (1)", "(1,)"},
           {"(ply := 3)", "is taken"},
           {"m := 3", "(name := value)"},
           {"m and (m := 3)", "unknown name 'm'"},
           {"ply / 0", "division by zero"},
           {"[1, 2][2]", "out of range"},
           {"2 ** 63", "9e18"}}) {
    EXPECT_ERROR(keep(text), kInvalidArgument, cause) << text;
  }
  EXPECT_ERROR(column("placeholder_zero"), kInvalidArgument, "only keep has it");
}

TEST(Expression, ItsSizeAndNestingAreLimited) {
  keep("ply" + times(Expression::kLongestText - 3, " "));
  EXPECT_ERROR(keep("ply" + times(Expression::kLongestText - 2, " ")), kLimit, "limit is 16384");
  keep(times(kDeepestNesting, "(") + "ply" + times(kDeepestNesting, ")"));
  for (const char* opener : {"(", "[", "-", "not ", "abs(", "2**", "1 if 1 else ", "[1]["})
    EXPECT_ERROR(keep(times(1000, opener)), kLimit, "nested more than 100 deep") << opener;
  keep(times(2000, "ply+") + "1");
  EXPECT_ERROR(keep(times(300, "ply%7+") + "ply" + times(300, "%(ply+9)")), kLimit,
               "limit is 4096");
}

// Saved states hold this text.
TEST(Expression, ItsStandardTextIgnoresSpacingAndQuotes) {
  const std::string standard =
      R"(not (m := -ply ** 2) in (1, -2.50) and [1, 0x1F][count("P") - 1] // -abs(m) or not -1)";
  EXPECT_EQ(keep(standard).standard_text(), standard);
  EXPECT_EQ(keep("\ufeff not(m:=- ply**2)in( 1 ,-2.50 ) # why\r\n\tand[1,0x1F] [count ( 'P')-1]"
                 "//-abs\u00a0(m)\\\n or not-1\n")
                .standard_text(),
            standard);
}

TEST(Expression, AChancesTermsAreThoseOfItsOutermostAnd) {
  using testing::ElementsAre;
  EXPECT_THAT(keep("(((ply>1 and see) and (1) and not see))").terms(),
              ElementsAre("(ply > 1 and see)", "(1)", "not see"));
  EXPECT_THAT(keep("ply and see or 1").terms(), ElementsAre("ply and see or 1"));
}

TEST(Expression, AColumnIsWholeWhereItCanOnlyBeWhole) {
  for (const char* text : {"in_check", "pieces // 4", "int(outcome)", "2 ** (pieces - 2)",
                           "outcome > 0", "[1, 2][capture]", "ply or True", "not 0.5"})
    EXPECT_FALSE(column(text).is_real()) << text;
  for (const char* text : {"outcome", "pieces / 1", "2 ** (pieces - 3)", "1 if ply else 0.0",
                           "min(ply, 1.0)", "ply // 1.0", "1 if True else 0.5", "sqrt(4)"})
    EXPECT_TRUE(column(text).is_real()) << text;
}

TEST(Expression, ItNeedsTheFieldsOfAllItsNames) {
  using enum chess::Field;
  EXPECT_EQ(keep("pieces and count('P') and in_check").needs(), chess::Fields());
  EXPECT_EQ(keep("0 and see + outcome").needs(), (chess::Fields{kMove, kResult}));
}

}  // namespace
}  // namespace sparsefeed::expression
