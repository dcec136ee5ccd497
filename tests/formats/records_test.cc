#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "chess/fen.h"
#include "chess/notation.h"
#include "formats/catalog.h"
#include "formats/records/bullet_record.h"
#include "support/format_checks.h"
#include "support/games.h"

namespace sparsefeed::formats {
namespace {

using test::Bytes;
using testing::HasSubstr;

// White castles long in Chess960, two plies after a2a4.
test::Entries game() {
  test::Entries entries;
  chess::Entry entry = chess::parse_fen("1r2k1r1/8/8/8/1p6/8/P7/1R3KR1 w GBgb - 3 20");
  entry.result = 1;
  for (const auto& [move, score] : {std::pair{"a2a4", 150}, {"b4a3", -148}, {"f1b1", 300}}) {
    entry.move = parse_uci(entry.position, move);
    entry.score = static_cast<int16_t>(score);
    entries.push_back(entry);
    entry.position.play(entry.move);
    entry.result = static_cast<int8_t>(-entry.result);
    ++entry.ply;
  }
  return entries;
}

// Between two sound copies, which must survive.
std::string fault_in(const Format& format, size_t place, uint8_t value) {
  const Bytes good = test::write_as(format, game()).bytes;
  Bytes bytes;
  for (int copy = 0; copy < 3; ++copy) bytes.insert(bytes.end(), good.begin(), good.end());
  bytes.at(good.size() + place) = value;
  const BlockContents contents = test::read_as(format, test::MemoryFile(bytes));
  EXPECT_EQ(contents.filtered.entries, &format == &viri::format() ? 6 : 8);
  return contents.damage.at(0).cause;
}

TEST(Viriformat, AGameIsARecordThenPairsThenZeros) {
  Bytes expected = {0x62, 1, 0, 2, 0, 0, 0, 0x52, 0x56, 6, 0xe8, 0xed};
  expected.resize(24);
  expected.insert(expected.end(), {0x40, 3,    0x14, 0, 0,    0,    2,    0, 8, 6, 0x96, 0,
                                   0x19, 0x44, 0x94, 0, 0x45, 0x80, 0x2c, 1, 0, 0, 0,    0});
  EXPECT_EQ(test::write_as(viri::format(), game()).bytes, expected);
}

TEST(Viriformat, AFaultDropsItsGame) {
  EXPECT_EQ(fault_in(viri::format(), 37, 0x04),
            "the game at byte 48 has a move that does not fit the board, at byte 84");
  EXPECT_THAT(fault_in(viri::format(), 30, 3), HasSubstr("an invalid result"));
}

TEST(Viriformat, AGameOfTooManyMovesIsSkippedWhole) {
  const Bytes good = test::write_as(viri::format(), game()).bytes;
  Bytes bytes(3 << 20, 1);
  bytes.resize(bytes.size() + 4);
  bytes.insert(bytes.end(), good.begin(), good.end());
  const BlockContents contents = test::read_as(viri::format(), test::MemoryFile(bytes));
  EXPECT_EQ(contents.filtered.entries, 3);
  ASSERT_EQ(contents.damage.size(), 1);
  EXPECT_THAT(contents.damage[0].cause, HasSubstr("more than 65,536 moves"));
}

TEST(Viriformat, UnusedBitsAreOverlookedAndCountedAsInMarlinformat) {
  for (const Format* format : {&viri::format(), &marlin::format()}) {
    const Bytes clean = test::write_as(*format, game()).bytes;
    // A piece code past the last piece, the en passant square, and the first move's promotion.
    for (const size_t place : {23, 24, 33}) {
      if (place == 33 && format != &viri::format()) continue;
      Bytes bytes = clean;
      bytes[place] |= 0x30;
      const BlockContents contents = test::read_as(*format, test::MemoryFile(bytes));
      EXPECT_TRUE(contents.filtered.records ==
                  test::read_as(*format, test::MemoryFile(clean)).filtered.records);
      EXPECT_THAT(contents.notes, testing::ElementsAre(testing::Pair(HasSubstr("unused bits"), 1)));
    }
  }
}

TEST(Montyformat, RandomGamesAreReadAsTheyWerePlayed) {
  test::Entries entries = test::random_games(4, 60);
  for (chess::Entry& entry : entries)
    entry.score = std::clamp<int16_t>(entry.score, -30'999, 30'999);
  const test::MemoryFile file(test::sample_file(monty::format(), 4, 60));
  EXPECT_EQ(test::unpacked(test::read_all(file).filtered.records), entries);
}

TEST(Marlinformat, AFaultDropsItsRecord) {
  const auto fault = [](size_t place, uint8_t value) {
    return fault_in(marlin::format(), place, value);
  };
  EXPECT_EQ(fault(8, 0x57), "the record at byte 96 has an invalid piece code");
  EXPECT_THAT(fault(8, 0x55), HasSubstr("not exactly one king a side"));
  EXPECT_THAT(fault(8, 0x50), HasSubstr("a pawn on the first or last rank"));
  EXPECT_THAT(fault(9, 0x66), HasSubstr("a castling right without king and rook at home"));
  EXPECT_THAT(fault(24, 41), HasSubstr("an impossible en passant square"));
  EXPECT_THAT(fault(27, 0xff), HasSubstr("a move number above"));
}

TEST(Bulletformat, AFaultDropsItsRecord) {
  EXPECT_THAT(fault_in(bullet::format(), 8, 0x56), HasSubstr("an invalid piece code"));
  EXPECT_THAT(fault_in(bullet::format(), 26, 3), HasSubstr("an invalid result"));
  EXPECT_THAT(fault_in(bullet::format(), 28, 60), HasSubstr("king squares that do not match"));
}

// Square by square, as the format is defined.
BulletRecord plain_bullet_record(const chess::Entry& entry) {
  const chess::Position& position = entry.position;
  const int flip = position.side_to_move == chess::Color::kBlack ? 56 : 0;
  BulletRecord record{
      .score = entry.score,
      .result = static_cast<uint8_t>(entry.result + 1),
      .our_king = static_cast<uint8_t>(index(position.king(position.side_to_move)) ^ flip),
      .their_mirrored_king =
          static_cast<uint8_t>(index(position.king(~position.side_to_move)) ^ flip ^ 56)};
  int piece = 0;
  for (int seen = 0; seen < 64; ++seen) {
    const auto square = static_cast<chess::Square>(seen ^ flip);
    if ((position.occupied() & bit(square)) == 0) continue;
    const uint64_t code =
        index(position.type_at(square)) + ((position.them() & bit(square)) != 0 ? 8 : 0);
    record.board.occupied |= uint64_t{1} << seen;
    record.board.codes[piece / 16] |= code << (piece % 16 * 4);
    ++piece;
  }
  return record;
}

TEST(Bulletformat, RecordsAreTheMoversViewAtEveryCpuLevel) {
  const test::Entries entries = test::random_games(5, 60);
  std::vector<chess::Record> records;
  Bytes expected;
  for (const chess::Entry& entry : entries) {
    records.push_back(pack(entry));
    const auto bytes = std::bit_cast<std::array<uint8_t, 32>>(plain_bullet_record(entry));
    expected.insert(expected.end(), bytes.begin(), bytes.end());
  }
  std::vector<const chess::Record*> order(records.size());
  for (size_t i = 0; i < records.size(); ++i) order[i] = &records[i];
  for (const CpuLevel level : supported_cpu_levels()) {
    Bytes bytes(expected.size(), 0xff);
    to_bullet(order, bytes, level);
    EXPECT_TRUE(bytes == expected) << to_string(level);
  }
}

}  // namespace
}  // namespace sparsefeed::formats
