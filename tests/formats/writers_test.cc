#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "chess/fen.h"
#include "chess/notation.h"
#include "formats/catalog.h"
#include "support/games.h"

namespace sparsefeed::formats {
namespace {

using chess::Entry;
using test::Entries;
using testing::HasSubstr;
using testing::Pair;
using testing::UnorderedElementsAre;

Entries read(const Format& format, const test::Bytes& bytes) {
  const BlockContents contents = test::read_as(format, test::MemoryFile(bytes));
  EXPECT_TRUE(contents.damage.empty());
  return test::unpacked(contents.filtered.records);
}

Entry entry(const char* fen, const char* move, int16_t score = 0) {
  Entry result = chess::parse_fen(fen);
  result.move = parse_uci(result.position, move);
  result.score = score;
  return result;
}

Tally losses(const Format& format, const Entries& entries) {
  return test::write_as(format, entries).losses;
}

TEST(Writers, EachReturnsTheFieldsThatItHolds) {
  Entries entries = test::random_games(2, 150);
  std::erase_if(entries, [](const Entry& one) {
    return one.position.rule50 > 127 || one.score == INT16_MIN;
  });
  for (const Format* format : all_formats()) {
    if (format->make_writer == nullptr || format == &bullet::format()) continue;
    const Entries returned = read(*format, test::write_as(*format, entries).bytes);
    ASSERT_EQ(returned.size(), entries.size()) << format->name;
    for (size_t i = 0; i < entries.size(); ++i) {
      Entry expected = entries[i];
      expected.missing = ~format->fields;
      if (expected.missing.has(chess::Field::kMove)) expected.move = {};
      Entry got = returned[i];
      got.position.drop_idle_en_passant();
      ASSERT_EQ(got, expected) << format->name;
    }
  }
}

TEST(Writers, BulletformatIsTheBoardAsTheMoverSeesIt) {
  Entry black = entry("1r2k1r1/8/8/8/Pp6/8/8/1R3KR1 b GBgb a3 4 20", "b4a3", -148);
  black.result = -1;
  const test::Written written = test::write_as(bullet::format(), {&black, 1});
  EXPECT_EQ(testing::PrintToString(read(bullet::format(), written.bytes).at(0)),
            "1r3kr1/8/8/pP6/8/8/8/1R2K1R1 w - - 0 1 | 0000 | score -148 | ply 0 | result -1");
  EXPECT_THAT(written.losses,
              UnorderedElementsAre(Pair(HasSubstr("their move"), 1), Pair(HasSubstr("ply"), 1),
                                   Pair(HasSubstr("mirrored"), 1), Pair(HasSubstr("castling"), 1),
                                   Pair(HasSubstr("en passant"), 1), Pair(HasSubstr("clock"), 1)));
}

TEST(Writers, Chess960SurvivesOrIsReported) {
  const char* fen = "1r2k1r1/8/8/8/1p6/8/P7/1R3KR1 w GBgb - 3 20";
  const Entries entries = {entry(fen, "f1b1"), entry(fen, "a2a3")};
  for (const Format* format : {&viri::format(), &epd::format()}) {
    EXPECT_EQ(read(*format, test::write_as(*format, entries).bytes), entries);
  }
  for (const Format* format : {&binpack::format(), &bin::format(), &plain::format()}) {
    const test::Written written = test::write_as(*format, entries);
    EXPECT_THAT(written.losses, UnorderedElementsAre(Pair(HasSubstr("left out"), 1),
                                                     Pair(HasSubstr("lost Chess960"), 1)));
    EXPECT_EQ(read(*format, written.bytes),
              Entries{entry("1r2k1r1/8/8/8/1p6/8/P7/1R3KR1 w - - 3 20", "a2a3")});
  }
}

TEST(Writers, WhatIsOutOfRangeIsReported) {
  const auto only = [](const char* text) { return testing::ElementsAre(Pair(HasSubstr(text), 1)); };
  EXPECT_THAT(losses(binpack::format(), {entry("k7/8/8/8/8/8/8/7K w - - 0 9000", "h1h2")}),
              only("ply"));
  EXPECT_THAT(losses(bin::format(), {entry("k7/8/8/8/8/8/8/7K w - - 128 1", "h1h2")}),
              only("clock"));
  const char* fen = "k7/8/8/8/8/8/8/7K b - - 0 1";
  EXPECT_THAT(losses(viri::format(), {entry(fen, "a8a7", INT16_MIN)}), only("-32768"));
  EXPECT_THAT(losses(viri::format(), {entry(fen, "0000")}), only("left out"));
  EXPECT_THAT(losses(marlin::format(), {entry(fen, "0000", Entry::kNoScore)}), only("32002"));
  Entry from_a_book = entry(fen, "a8a7");
  from_a_book.ply = 0;
  EXPECT_THAT(losses(epd::format(), {from_a_book}), only("ply"));
}

TEST(Writers, ReproduceTheOriginalToolsFiles) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const auto bytes_of = [](const std::string& name) {
    return test::read_bytes(*test::reference_data() / "chess" / name);
  };
  const auto converts = [&](const std::string& from, const std::string& to) {
    const test::Bytes source = bytes_of(from);
    const test::Bytes target = bytes_of(to);
    const Entries entries = read(*detect(test::MemoryFile(source)).format, source);
    return test::write_as(*detect(test::MemoryFile(target)).format, entries).bytes == target;
  };
  for (const std::string games : {"fastchess-standard", "fastchess-960"}) {
    for (const char* to : {".vf", ".marlin", ".bf"})
      EXPECT_TRUE(converts(games + ".vf", games + to)) << to;
    EXPECT_TRUE(converts(games + ".marlin", games + ".bf"));
    EXPECT_TRUE(converts(games + ".txt", games + ".bf"));
  }
  EXPECT_TRUE(converts("fastchess-standard.vf", "fastchess-standard.txt"));
  EXPECT_TRUE(converts("bullet-batch.bf", "bullet-batch.bf"));
  EXPECT_TRUE(converts("stockfish-gen.bin", "stockfish-gen.bin"));
  EXPECT_TRUE(converts("first20k.plain", "first20k.binpack"));
  EXPECT_TRUE(converts("first20k.bin", "first20k.binpack"));
}

}  // namespace
}  // namespace sparsefeed::formats
