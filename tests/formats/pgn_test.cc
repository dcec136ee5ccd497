#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/catalog.h"
#include "support/format_checks.h"
#include "support/text.h"

namespace sparsefeed::formats {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::StartsWith;

std::string game(std::string_view moves, std::string_view tags = "") {
  return fmt::format("[Event \"?\"]\n{}\n{}\n\n", tags, moves);
}

test::Told tell(std::string_view text) { return test::tell(pgn::format(), text); }

// It must not take its neighbours with it.
std::string fault_in(const std::string& bad) {
  const test::Told told = tell(game("1. a3 *") + bad + game("1. h3 *"));
  EXPECT_THAT(told.entries, ElementsAre("a2a3 - 0 -", "h2h3 - 0 -"));
  EXPECT_EQ(told.faults.size(), 1);
  return told.faults.at(0);
}

TEST(Pgn, RandomGamesAreReadAsTheyWerePlayed) {
  test::Entries entries = test::random_games(4, 200);
  for (chess::Entry& entry : entries) entry.score %= 31'000;
  const std::string text = test::to_pgn(entries);
  EXPECT_EQ(
      test::unpacked(test::read_all(test::MemoryFile({text.begin(), text.end()})).filtered.records),
      entries);
}

TEST(Pgn, AnEnginesScoreIsTheMoversBeforeTheMove) {
  EXPECT_THAT(tell(game("1. e4 {book} e5 {-0.29/7 0.1s, n=9} 2. Nf3 {+M5/3} Nc6 {-M4/3 0s} "
                        "3. d4 {1/2 of it} d5 {/0 0.1s} 4. a3 {+400.00/1} 0-1"))
                  .entries,
              ElementsAre("e2e4 - 0 -1", "e7e5 -29 1 1", "g1f3 31995 2 -1", "b8c6 -31996 3 1",
                          "d2d4 - 4 -1", "d7d5 - 5 1", "a2a3 30999 6 -1"));
}

TEST(Pgn, ATaggedScoreIsWhitesAfterTheMove) {
  EXPECT_THAT(tell(game("1. e4 { [%clk 0:05:00] [%eval 0.295] } e5 {a} {[%eval #2]} 2. a3 "
                        "{[%eval #2]} a6 {[%eval -25,18]} (2... h6 {[%eval 9.0]}) 3. b3 "
                        "{[%eval -1]} b6 {[%eval 5.0]} 1/2-1/2"))
                  .entries,
              ElementsAre("e2e4 - 0 0", "e7e5 -30 1 0", "a2a3 31997 2 0", "a7a6 -31996 3 0",
                          "b2b3 -25 4 0", "b7b6 100 5 0"));
}

TEST(Pgn, MovesComeInEveryNotation) {
  EXPECT_THAT(
      tell("1.e2e4 d7-d5 2.exd5!? -- 3 Ng1f3 e5 4.dxe6 e.p. +- b8c6 5.Bb5 a6 6.0-0 a5 "
           "7.exf7+ Kd7 8.fxg8Q 1-0")
          .entries,
      ElementsAre("e2e4 - 0 1", "d7d5 - 1 -1", "e4d5 - 2 1", "0000 - 3 -1", "g1f3 - 4 1",
                  "e7e5 - 5 -1", "d5e6 - 6 1", "b8c6 - 7 -1", "f1b5 - 8 1", "a7a6 - 9 -1",
                  "e1g1 - 10 1", "a6a5 - 11 -1", "e6f7 - 12 1", "e8d7 - 13 -1", "f7g8q - 14 1"));
}

TEST(Pgn, APinnedPieceNeedsNoHint) {
  EXPECT_THAT(tell(game("Nd4 *", "[FEN \"4r2k/8/8/8/8/8/2N1N3/4K3 w\"]\n")).entries,
              ElementsAre("c2d4 - 0 -"));
}

TEST(Pgn, AFenWithoutClocksTakesTheFirstMoveNumber) {
  EXPECT_THAT(tell(game("57... Kb8 58. Kh2 *", "[FEN \"k7/8/8/8/8/8/8/7K b - -\"]\n")).entries,
              ElementsAre("a8b8 - 113 -", "h1h2 - 114 -"));
}

TEST(Pgn, AFileThatStartsWithinAGameSaysSo) {
  EXPECT_THAT(tell("3 {0.1s} 40. Kh2 1-0\n\n" + game("1. e4 *")).faults,
              ElementsAre(StartsWith("line 1: ")));
}

TEST(Pgn, Chess960CastlesByTheOutermostRook) {
  EXPECT_THAT(tell(game("O-O O-O-O *",
                        "[Variant \"fischerandom\"]\n"
                        "[FEN \"1r3kr1/5pp1/8/8/8/8/8/1R3KR1 w KQkq - 0 5\"]\n"))
                  .entries,
              ElementsAre("f1g1 - 8 -", "f8b8 - 9 -"));
}

TEST(Pgn, OtherVariantsAreCountedAndNotDamage) {
  const test::Told told =
      tell(game("1. P@e4 *", "[FEN \"8/8[P] w\"]\n[Variant \"Crazyhouse\"]\n") + game("1. e4 *"));
  EXPECT_THAT(told.entries, ElementsAre("e2e4 - 0 -"));
  EXPECT_TRUE(told.faults.empty());
  EXPECT_THAT(told.notes, ElementsAre(Pair(HasSubstr("another variant"), 1)));
}

TEST(Pgn, TagsAreTakenAsPeopleWriteThem) {
  const std::string tags =
      "[White \"M\xfcller \"Jo\"\"] [Site \"C:\\\"]\n% note\n[Result \"0-1\"]\n";
  const test::Told told = tell(game("*") + game("1. e4 {\n[%clk 0:01:00]\n} *", tags) +
                               "1. d4 1-0[Event \"joined\"]\n1. c4 1-0");
  EXPECT_THAT(told.entries, ElementsAre("e2e4 - 0 -1", "d2d4 - 0 1", "c2c4 - 0 1"));
  EXPECT_TRUE(told.faults.empty());
}

TEST(Pgn, AFaultDropsItsGameAndGivesItsLine) {
  EXPECT_THAT(fault_in(game("1. e4\ne5 2. Ke3 *")),
              StartsWith("line 8: the move 'Ke3' is not legal in rnb"));
  EXPECT_THAT(fault_in(game("1. Nf3 a6 2. d3 a5 3. Nd2 *")), HasSubstr("'Nd2' is ambiguous"));
  EXPECT_THAT(fault_in(game("1. e4 *", "[FEN \"8/8 w\"]\n")), StartsWith("line 6: bad FEN"));
  EXPECT_THAT(fault_in(game("1. e4 1-0", "[Result \"0-1\"]\n")), HasSubstr("Result tag"));
  EXPECT_THAT(fault_in(game("1. e4 {open *")), HasSubstr("a comment is never closed"));
  EXPECT_THAT(fault_in(game("1. e4 (1. d4 *")), HasSubstr("a variation is never closed"));
  EXPECT_THAT(fault_in(game("1. e4 e5")), HasSubstr("cut short"));
}

TEST(Pgn, AGameOfTagsAloneLendsThemToNoOther) {
  const test::Told told = tell(game("", "[FEN \"k7/8/8/8/8/8/8/7K w\"]\n") + game("1. e4 *"));
  EXPECT_THAT(told.entries, ElementsAre("e2e4 - 0 -"));
  EXPECT_TRUE(told.faults.empty());
}

TEST(Pgn, TheLastGameNeedsItsResultWhateverItsTagSays) {
  EXPECT_THAT(tell(game("1. e4 e5", "[Result \"1-0\"]\n")).faults,
              ElementsAre(HasSubstr("cut short")));
}

TEST(Pgn, MatesCountMovesAmongCentipawnsAndPliesAmongPawns) {
  EXPECT_THAT(tell(game("1. e4 {90/9} e5 {-M2/9} 2. a3 {M2/9} *") +
                   game("1. e4 {0.90/9} e5 {-M2/9} 2. a3 {M3/9} *"))
                  .entries,
              ElementsAre("e2e4 90 0 -", "e7e5 -31996 1 -", "a2a3 31997 2 -", "e2e4 90 0 -",
                          "e7e5 -31998 1 -", "a2a3 31997 2 -"));
}

TEST(Pgn, ABraceInACommentNeedNotOpenAnother) {
  EXPECT_THAT(tell(game("1. e4 {a { b} e5 {c} *")).entries,
              ElementsAre("e2e4 - 0 -", "e7e5 - 1 -"));
}

TEST(Pgn, AResultInACommentStartsNoGame) {
  const test::Told told = tell(game("1. e4 {as in 1-0\n1. d4 was} ; 0-1\ne5 *"));
  EXPECT_THAT(told.entries, ElementsAre("e2e4 - 0 -", "e7e5 - 1 -"));
  EXPECT_TRUE(told.faults.empty());
}

TEST(Pgn, AResultInAVariationStartsNoGame) {
  const test::Told told =
      tell(game("1. e4 (1. d4 1-0\nSmith-Jones {a (} (1. c4 0-1\n1. a3) 1999) e5 *") +
           "1. h3 *\n1. a3 (1. b3) *");
  EXPECT_THAT(told.entries, ElementsAre("e2e4 - 0 -", "e7e5 - 1 -", "h2h3 - 0 -", "a2a3 - 0 -"));
  EXPECT_TRUE(told.faults.empty());
}

TEST(Pgn, NumbersInPeoplesRemarksAreNoScores) {
  EXPECT_THAT(
      tell(game("1. e4 {+0.5, according to Fritz} e5 {#1, the most popular} 2. a3 {1.30} *") +
           game("1. e4 {+0.5} *"))
          .entries,
      ElementsAre("e2e4 - 0 -", "e7e5 - 1 -", "a2a3 - 2 -", "e2e4 - 0 -"));
  EXPECT_THAT(tell(game("1. e4 {+0.5} e5 2. a3 {0.30} a6 {-0.1, Draw by adjudication} *")).entries,
              ElementsAre("e2e4 50 0 -", "e7e5 - 1 -", "a2a3 30 2 -", "a7a6 -10 3 -"));
}

TEST(Pgn, MatesThatCannotBePliesAreMoves) {
  EXPECT_THAT(
      tell(game("1. e4 {(e4) +M4/12 3} e5 {(e5) -M3/12 3} 2. a3 {(a3) +M3/12 3} *")).entries,
      ElementsAre("e2e4 31993 0 -", "e7e5 -31994 1 -", "a2a3 31995 2 -"));
  EXPECT_THAT(tell(game("1. e4 {(e4) +M5/12 3} e5 {(e5) -M4/12 3} *")).entries,
              ElementsAre("e2e4 31995 0 -", "e7e5 -31996 1 -"));
  EXPECT_THAT(tell(game("1. e4 {wv=M5} e5 {wv=M4} *")).entries,
              ElementsAre("e2e4 31995 0 -", "e7e5 -31996 1 -"));
  EXPECT_THAT(tell(game("1. e4 {+M4/12 3s} e5 {(e5) -0.30/12} *")).entries,
              ElementsAre("e2e4 31996 0 -", "e7e5 -30 1 -"));
}

TEST(Pgn, CommandsHideNoScore) {
  EXPECT_THAT(tell(game("1. e4 {[%emt 0:00:03] +0.30/12} e5 {[%clk 0:01:00][%emt 0:00:03] -0.20} "
                        "2. a3 {+0.10 [%emt 0:00:03]} a6 {[%emt 0.5]} *"))
                  .entries,
              ElementsAre("e2e4 30 0 -", "e7e5 -20 1 -", "a2a3 10 2 -", "a7a6 - 3 -"));
}

TEST(Pgn, TcecsMatesCountMoves) {
  EXPECT_THAT(tell(game("1. e4 {d=3, wv=M#7,} e5 {d=3, wv=M#6,} 2. a3 {wv=-M#2} *")).entries,
              ElementsAre("e2e4 31987 0 -", "e7e5 -31988 1 -", "a2a3 -31996 2 -"));
}

TEST(Pgn, AMendedTagEndsAtTheNext) {
  for (const std::string tags :
       {R"([Round 1] [Variant "Atomic"])", R"([Round 1][Variant Atomic])",
        R"([Round "1] [Variant "Atomic"])", R"([Round "1" [Variant "Atomic"])",
        "[Site \"a\nb\"] [Variant \"Atomic\"]"}) {
    const test::Told told = tell(game("1. e4 *", tags + "\n") + game("1. h3 *"));
    EXPECT_THAT(told.entries, ElementsAre("h2h3 - 0 -")) << tags;
    EXPECT_TRUE(told.faults.empty()) << tags;
  }
}

TEST(Pgn, TalkMayStandBeforeAWrapper) {
  const test::Told told =
      tell("Look: [pgn]" + game("1. e4 {in\nthe [pgn]\n} *") + "[/pgn]\nand [b]this[/b]: [PGN]\n" +
           game("1. d4 *") + "[/pgn] or [pgn]1. c4 *[/pgn]\n");
  EXPECT_THAT(told.entries, ElementsAre("e2e4 - 0 -", "d2d4 - 0 -", "c2c4 - 0 -"));
  EXPECT_TRUE(told.faults.empty());
}

TEST(Pgn, LimitsAreStated) {
  EXPECT_THAT(fault_in(game(std::string(100'000, '('))), HasSubstr("more than 256 deep"));
  EXPECT_THAT(fault_in(game("{" + std::string(3 << 20, 'x') + "} *")),
              HasSubstr("more than 1048576 bytes"));
}

}  // namespace
}  // namespace sparsefeed::formats
