#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/catalog.h"
#include "support/games.h"

namespace sparsefeed::formats {
namespace {

using test::Bytes;

// Black takes en passant, with all castling rights.
Bytes record() {
  Bytes bytes = {0x09, 0xfe, 0x82, 0x0b, 0x04, 0,    0,    0x21,
                 0x02, 0,    0,    0x07, 0x9c, 0x0f, 0x01, 0x14};
  bytes.resize(32);
  bytes.insert(bytes.end(), {0x6c, 0xff, 0x50, 0x86, 0x27, 0x00, 0xff, 0xff});
  return bytes;
}

Bytes records(size_t count) {
  const Bytes one = record();
  Bytes bytes;
  for (size_t i = 0; i < count; ++i) bytes.insert(bytes.end(), one.begin(), one.end());
  return bytes;
}

TEST(Bin, ARecordIsAWholeEntry) {
  const chess::Entry entry =
      unpack(test::read_all(test::MemoryFile(record())).filtered.records.at(0));
  EXPECT_EQ(testing::PrintToString(entry),
            "r3k2r/6P1/8/8/Pp6/8/8/R3K2R b KQkq a3 0 20 | b4a3 | score -148 | ply 39 | result -1");
  EXPECT_EQ(entry.move.kind(), chess::Move::Kind::kEnPassant);
}

TEST(Bin, DamageDropsOneRecordWhereverTheBlocksAreCut) {
  Bytes bytes = records(30'000);
  bytes[26'214 * 40 + 38] = 5;
  bytes.pop_back();
  const BlockContents contents = test::read_all(test::MemoryFile(bytes, "f"));
  EXPECT_EQ(contents.filtered.records.size(), 29'998);
  ASSERT_EQ(contents.damage.size(), 2);
  EXPECT_EQ(contents.damage[0].message(), "f: the record at byte 1048560 has an invalid result");
  EXPECT_THAT(contents.damage[1].message(), testing::HasSubstr("fewer than 40 bytes"));
}

TEST(Bin, WhateverSurvivesRandomDamageIsAPosition) {
  Bytes bytes = records(20'000);
  Random random(1);
  for (size_t i = 40; i < bytes.size(); i += 1 + random.below(40))
    bytes[i] = static_cast<uint8_t>(random.next());
  const BlockContents contents = test::read_as(bin::format(), test::MemoryFile(bytes));
  EXPECT_GT(contents.filtered.records.size(), 100);
  for (const chess::Entry& entry : test::unpacked(contents.filtered.records))
    ASSERT_EQ(entry.position.flaw(), nullptr);
}

}  // namespace
}  // namespace sparsefeed::formats
