#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/catalog.h"
#include "support/text.h"

namespace sparsefeed::formats {
namespace {

using test::tell;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;

// Black is to move.
std::string line(std::string_view rest) { return fmt::format("k7/8/8/8/8/8/8/7K b - -{}\n", rest); }

std::string epd_entry(std::string_view rest) {
  const test::Told told = tell(epd::format(), line(rest));
  return told.faults.empty() ? told.entries.at(0) : told.faults[0];
}

TEST(Epd, ResultsComeInEveryHabit) {
  for (const char* rest : {" c9 \"1-0\";", " c9 1-0", " [1.0]", "; [1.0]", " [1-0];", " [ 1 ]",
                           " [1.0] -154", " 1-0", " \"1-0\";", " id \"a; c9\" x; c9 \"1.0\""}) {
    EXPECT_EQ(epd_entry(rest), "- - - -1") << rest;
  }
  EXPECT_EQ(epd_entry(" c9 \"Kb8=10, Ka7=3\";"), "- - - -");
  EXPECT_EQ(epd_entry(" c9 \"0\";"), "- - - 1");
}

TEST(Epd, ClocksAreTwoNumbersOrOperations) {
  EXPECT_EQ(epd_entry(" 3 10; [0.5]"), "- - 19 0");
  EXPECT_EQ(epd_entry(" fmvn 10; hmvc 3; bm Kb8 Ka7; ce \"-25\";"), "a8b8 -25 19 -");
  EXPECT_THAT(epd_entry(" 1"), HasSubstr("'1' is neither an operation nor a result"));
}

TEST(Epd, FaultsAreNamed) {
  EXPECT_THAT(epd_entry(" bm Qh5;"), HasSubstr("the move 'Qh5' is not legal"));
  EXPECT_THAT(epd_entry(" id \"open"), HasSubstr("has no closing \""));
  for (const std::string rest : {" ce 25 c9 1-0", " bm Kb8 1-0", " c9 1-0 k7/8/8/8/8/8/8/7K w"})
    EXPECT_THAT(epd_entry(rest), HasSubstr("a semicolon or a line end is missing")) << rest;
  EXPECT_THAT(epd_entry(" [0.5] [0]"), HasSubstr("two results"));
  EXPECT_THAT(epd_entry(" [2.0]"), HasSubstr("'2.0' is neither"));
  EXPECT_THAT(epd_entry(" ce nan;"), HasSubstr("the score 'nan' is not a number"));
  EXPECT_THAT(epd_entry(" [1.0]" + line(" [0.0]")), HasSubstr("is not the name of an operation"));
}

TEST(Epd, TheUserSaysWhoseViewTheResultIs) {
  const Interpretation movers{.result_view = View::kSideToMove};
  EXPECT_THAT(tell(epd::format(), line(" [1.0]"), {.interpretation = movers}).entries,
              ElementsAre("- - - 1"));
}

TEST(Epd, WhatIsNeededIsFilledOrElseLeftOutWithANote) {
  const std::string text = line(" ce 5;") + line(" ce 7; [0.0]");
  const chess::Fields needs = {chess::Field::kResult};
  const test::Told unfilled = tell(epd::format(), text, {.needs = needs});
  EXPECT_THAT(unfilled.entries, ElementsAre("- 7 - 1"));
  EXPECT_THAT(unfilled.notes, ElementsAre(Pair(HasSubstr("no result"), 1)));
  const Interpretation fills{.score_scale = 2, .fill = {"0000", 99, 40, -1}};
  EXPECT_THAT(tell(epd::format(), text, {.interpretation = fills, .needs = needs}).entries,
              ElementsAre("0000 10 40 -1", "0000 14 40 1"));
}

TEST(BulletText, TakesBothToolsSpellings) {
  const test::Told told = tell(
      bullet_text::format(),
      line(" 0 2 | 148 | 1.0") + line("|+3|[0.5]|x") + line(" | -32768 | 0") + line(" | 7.9 | 0.6"),
      {.interpretation = {.round_results = true}});
  EXPECT_THAT(told.entries, ElementsAre("- -148 3 -1", "- -3 - 0", "- 32767 - 1", "- -7 - 0"));
  EXPECT_THAT(told.notes, ElementsAre(Pair(HasSubstr("cut to whole numbers"), 1)));
}

TEST(BulletText, ABadLineIsReportedWithItsNumberWhereverTheBlocksAreCut) {
  std::string good;
  for (int i = 0; i < 200; ++i) good += line(" | 1 | 1.0");
  const std::string text = "Title\r\n\r# remark\n" + good + line(" | 1 | 0,5") + "Title\n" +
                           std::string(20'000, 'x') + "\n" + line(" | 1") + good;
  for (const uint64_t block_bytes : {uint64_t{7}, uint64_t{1000}, kBlockBytes}) {
    const test::Told told = tell(bullet_text::format(), text, {.block_bytes = block_bytes});
    EXPECT_EQ(told.entries.size(), 400);
    EXPECT_THAT(told.faults,
                ElementsAre("line 204: the result '0,5' is not 1.0, 0.5 or 0.0",
                            StartsWith("line 205: 'Title' is not"),
                            "line 206: it is longer than 16384 bytes", StartsWith("line 207: ")));
  }
}

TEST(BulletText, ABrokenFirstLineIsNoTitle) {
  for (const std::string first : {"8/7K b - - | 1 | 1.0\n", "k7/8/8/8/8/8/8/7X x | 1 | 1.0\n"}) {
    EXPECT_THAT(tell(bullet_text::format(), first + line(" | 1 | 1.0")).faults,
                ElementsAre(StartsWith("line 1: bad FEN")));
  }
}

TEST(Epd, ACutOrZeroedStartIsNoTitle) {
  for (const std::string& start : {std::string(90, '\0') + "\n", std::string("9 \"1-0\";\n")})
    EXPECT_THAT(tell(epd::format(), start + line("")).faults, ElementsAre(StartsWith("line 1: ")));
}

std::string plain_entry(std::string_view score = "score 5\n") {
  return fmt::format("fen {}move a8b8\n{}ply 9\nresult -1\ne\n", line(" 0 1"), score);
}

TEST(Plain, KeysComeInAnyOrderAndOthersAreIgnored) {
  EXPECT_THAT(tell(plain::format(),
                   "result 1\ndepth 3\nply 4\nmove e1g1\nscore -7\n"
                   "fen k7/8/8/8/8/8/8/4K2R w K - 0 0\ne")
                  .entries,
              ElementsAre("e1g1 -7 4 1"));
}

TEST(Plain, AMoveMustFitTheBoard) {
  std::string text = plain_entry();
  text.replace(text.find("a8b8"), 4, "a3h7");
  EXPECT_THAT(tell(plain::format(), text).faults,
              ElementsAre(StartsWith("line 2: the move 'a3h7'")));
}

TEST(Plain, AFaultDropsOneEntryAndNothingIsCarriedOver) {
  const std::string text = plain_entry() + plain_entry("") + plain_entry("score 1e9\n") +
                           plain_entry("score 1\nscore 2\n") +
                           plain_entry(std::string(70'000, '\n')) + plain_entry() + "fen x\n";
  for (const uint64_t block_bytes : {uint64_t{5000}, kBlockBytes}) {
    const test::Told told = tell(plain::format(), text, {.block_bytes = block_bytes});
    EXPECT_THAT(told.entries, ElementsAre("a8b8 5 9 -1", "a8b8 5 9 -1"));
    EXPECT_THAT(told.faults, ElementsAre("line 7: the entry has no 'score' line",
                                         StartsWith("line 14: the score is '1e9', not a number"),
                                         StartsWith("line 21: a second 'score'"),
                                         HasSubstr("longer than 65536 bytes"),
                                         AllOf(StartsWith("line 70036: "), HasSubstr("no 'e'"))));
  }
}

}  // namespace
}  // namespace sparsefeed::formats
