#include "sparsefeed/client.h"

#include <gtest/gtest.h>

#include "support/features_files.h"
#include "support/files.h"

namespace sparsefeed::client {
namespace {

TEST(Client, AnInterpretationReachesTheServer) {
  const test::TempFolder folder;
  folder.write("book", "4k3/8/8/8/8/8/4P3/4K3 w - - ce 50;\n");
  const Client client = Client::local({.roots = {folder.path()}, .program = SPARSEFEED_PROGRAM});
  StreamOptions options{.sources = {{.patterns = {"book"}}}, .cyclic = false};
  EXPECT_THROW(client.fens(options), Error);

  options.interpretations["book"] = {
      .format = "epd", .score_scale = 2, .fill_move = "0000", .fill_ply = 7, .fill_result = -1};
  const FenBatch batch = client.fens(options).next().value();
  ASSERT_EQ(batch.size(), 1);
  EXPECT_EQ(batch.score[0], 100);
  EXPECT_EQ(batch.ply[0], 7);
  EXPECT_EQ(batch.result[0], -1);
}

TEST(Client, TakesAKeepABalanceAndColumns) {
  const test::TempFolder folder;
  folder.write("book.epd",
               "4k3/8/8/8/8/8/4P3/4K3 w - - ce 50;\n4k3/8/8/8/8/8/4P3/4K3 w - - ce 70;\n"
               "4k3/8/8/8/8/8/8/4K3 w - - ce 90;\n");
  const Client client = Client::local({.roots = {folder.path()}, .program = SPARSEFEED_PROGRAM});
  const StreamOptions options{.sources = {{.patterns = {"book.epd"}}},
                              .interpretations = {{"book.epd", {.fill_result = 0}}},
                              .cyclic = false,
                              .keep = "score > 60",
                              .balance = Balance{.target = {0, 0, 0, 1}, .factor = 1}};
  const Batch batch =
      client.positions(options, {.columns = {{"a", "pieces"}, {"b", "score / 4"}}}).next().value();
  ASSERT_EQ(batch.size(), 1);
  EXPECT_EQ(batch.whole_columns.at("a")[0], 3);
  EXPECT_EQ(batch.real_columns.at("b")[0], 17.5);
}

TEST(Client, TakesAFeaturesFileAndGivesBoards) {
  const test::TempFolder folder;
  folder.write("book", "4k3/8/8/8/8/8/4P3/4K3 w - - ce 50;\n");
  // Only Black's view has a feature, for the white pawn on e2.
  std::vector<int32_t> entries(features::IndexTable::kPieceEntries, features::kNoFeature);
  entries[(64 + 60) * 768 + 12] = 70'000;
  folder.write("net", test::features_file(test::table_part(features::FeaturePart::Kind::kPieces,
                                                           70'001, 2, entries)));
  const Client client = Client::local({.roots = {folder.path()}, .program = SPARSEFEED_PROGRAM});
  const StreamOptions options{.sources = {{.patterns = {"book"}}},
                              .interpretations = {{"book", {.format = "epd", .fill_result = 0}}},
                              .cyclic = false};
  const Batch batch =
      client.positions(options, {.file = folder.path() / "net", .boards = true}).next().value();

  std::array<int32_t, 2> row{};
  batch.pad_first_rows(row);
  EXPECT_EQ(row, (std::array{-1, -1}));
  batch.pad_second_rows(row);
  EXPECT_EQ(row, (std::array{70'000, -1}));
  std::array<float, 2> values{};
  batch.pad_second_values(values);
  EXPECT_EQ(values, (std::array{1.0F, 0.0F}));
  ASSERT_EQ(batch.boards.size(), 64);
  EXPECT_EQ(batch.boards[60], 11);
  EXPECT_EQ(client.positions(options, {.boards = true}).next().value().boards[12], 0);
  EXPECT_THROW(client.positions(options, {.file = folder.path() / "absent"}), Error);
}

}  // namespace
}  // namespace sparsefeed::client
