#include "features/features_file.h"

#include <gtest/gtest.h>

#include "features/feature_set.h"
#include "support/errors.h"
#include "support/features_files.h"

namespace sparsefeed::features {
namespace {

using Kind = FeaturePart::Kind;
using test::features_file;
using test::table_part;

FeatureSet open(const std::string& bytes) {
  return FeatureSet::from_file(bytes, chess::Convention::kNnue2026).unpacked();
}

std::vector<int32_t> pawn_entries() { return test::random_entries(Kind::kPawnPairs, 100, 50); }

// With `change` made to bullet's Chess768.
bool fits_king_piece(const auto& change) {
  std::vector<int32_t> entries(IndexTable::kPieceEntries);
  for (int i = 0; i < static_cast<int>(entries.size()); ++i) {
    const int view = i / (64 * 768);
    entries[i] = 64 * ((i % 768 / 64 + 6 * view) % 12) + (i % 64 ^ 56 * view);
  }
  change(entries);
  return std::holds_alternative<KingPiece>(
      open(features_file(table_part(Kind::kPieces, 768, 32, entries))).blocks()[0].encoder);
}

TEST(FeaturesFile, IsDescribedBeforeItIsUnpacked) {
  const FeatureSet packed =
      FeatureSet::from_file(features_file(test::name_part("HalfKP") +
                                          table_part(Kind::kPawnPairs, 100, 50, pawn_entries())),
                            chess::Convention::kNnue2026);
  EXPECT_EQ(packed.inputs(), 41'124);
  EXPECT_EQ(packed.width(), 82);
  EXPECT_EQ(packed.blocks().at(1).name, "PawnPairFeatures(100)");
  EXPECT_GT(packed.unpacked().bytes(), 0);
  EXPECT_GE(packed.bytes_to_unpack().first, packed.unpacked().bytes());
  EXPECT_EQ(packed.unpacked().bytes_to_unpack().first, 0);
}

TEST(FeaturesFile, EqualTablesHaveOneKeyHoweverTheyArePacked) {
  const auto key = [](const std::vector<int32_t>& entries, size_t width, int compression) {
    return open(features_file(table_part(Kind::kPawnPairs, 100, width, entries, compression)))
        .key();
  };
  std::vector<int32_t> entries = pawn_entries();
  const std::string first = key(entries, 50, 1);
  EXPECT_EQ(key(entries, 50, 9), first);
  EXPECT_NE(key(entries, 51, 1), first);
  entries[64 * 8 + 9] = entries[64 * 8 + 9] == 0 ? 1 : 0;
  EXPECT_NE(key(entries, 50, 1), first);
}

TEST(FeaturesFile, OnlyATableThatFollowsTheRuleEverywhereIsWorkedOut) {
  EXPECT_TRUE(fits_king_piece([](auto&) {}));
  EXPECT_FALSE(fits_king_piece([](auto& entries) { entries[entries.size() - 70] = kNoFeature; }));
  EXPECT_FALSE(fits_king_piece([](auto& entries) { entries[5 * 768 + 64 + 40] = 3; }));
}

TEST(FeaturesFile, AnyCutOrChangedByteIsRefused) {
  const std::string whole = features_file(table_part(Kind::kPawnPairs, 100, 50, pawn_entries()));
  for (size_t place = 0; place < whole.size(); place += place < 60 ? 1 : 97) {
    std::string changed = whole;
    changed[place] = static_cast<char>(changed[place] ^ 4);
    EXPECT_ERROR(open(changed), kInvalidArgument, "the features file");
    EXPECT_ERROR(open(whole.substr(0, place)), kInvalidArgument, "the features file");
  }
}

TEST(FeaturesFile, ATableMustHaveItsEntriesAndKeepThemInRange) {
  std::vector<int32_t> entries = pawn_entries();
  const auto open_as = [&](Kind kind) { open(features_file(table_part(kind, 100, 50, entries))); };
  EXPECT_ERROR(open_as(Kind::kPieces), kInvalidArgument, "does not unpack to 98304 entries");
  for (const int32_t bad : {100, -2}) {
    entries[7] = bad;
    EXPECT_ERROR(open_as(Kind::kPawnPairs), kInvalidArgument,
                 fmt::format("entry 7 of PawnPairFeatures(100) is {}", bad));
  }
  entries.assign(entries.size() + 1, 0);
  EXPECT_ERROR(open_as(Kind::kPawnPairs), kInvalidArgument, "does not unpack to 65536 entries");
}

TEST(FeaturesFile, HasLimits) {
  const auto table = [](size_t inputs, size_t width) {
    open(features_file(table_part(Kind::kPieces, inputs, width, {})));
  };
  EXPECT_ERROR(table(kMaxTableInputs + 1, 32), kLimit,
               "has 16777217 inputs; it may have from 1 to 16777216");
  EXPECT_ERROR(table(768, 256), kLimit, "has the width 256; it may be from 1 to 255");
  std::string nine;
  for (int i = 0; i < 9; ++i) nine += test::name_part("Chess768");
  EXPECT_ERROR(open(features_file(nine)), kLimit, "more than 8 parts");
  EXPECT_ERROR(open(std::string(kMaxFeaturesFileBytes + 1, 'x')), kLimit, "more than 32 MiB");
}

}  // namespace
}  // namespace sparsefeed::features
