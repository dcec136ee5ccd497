// The Python tests cover what these streams deliver. These run the same code under the sanitizers.

#include "positions/position_stream.h"

#include <gtest/gtest.h>

#include <list>

#include "storage/disk_cache.h"
#include "storage/roots.h"
#include "stream/reader.h"
#include "support/errors.h"
#include "support/features_files.h"
#include "support/games.h"

namespace sparsefeed::positions {
namespace {

using stream::Engine;

features::BatchLayout layout() {
  return {features::FeatureSet("Full_Threats+HalfKP^", chess::Convention::kNnue2026)};
}

TEST(PositionStream, IsTheSameWithAnyNumberOfWorkers) {
  const test::TempFolder folder;
  for (int file = 0; file < 60; ++file) {
    folder.write(fmt::format("{}/{}", file % 3 == 0 ? "a" : "b", file),
                 test::to_binpack(test::random_games(file, 2), 99));
  }
  const Roots roots({folder.path()});
  DiskCache disk({folder.path() / "cache"});
  const auto bytes_with = [&](int workers) {
    const OrderSettings settings{
        .sources = {{{"a/*"}, 1}, {{"b/*"}, 3}},
        .blocks = {stream::Part::named("train", std::array{9.0, 1.0, 0.0})},
        .filter = filter::Settings{.filtered = true, .random_fen_skipping = 1},
        .shuffle_window = 1500};
    Engine engine({.workers = workers});
    test::Reader reader(engine,
                        position_stream({roots, disk, 1 << 30}, settings, feature_encoder(layout()),
                                        {.batching = {.batch_size = 333}}));
    test::Bytes bytes;
    for (int batch = 0; batch < 20; ++batch) {
      const auto payload = reader.next_batch();
      for (const auto& [name, array] : payload->arrays)
        bytes.insert(bytes.end(), array.bytes().begin(), array.bytes().end());
    }
    return bytes;
  };
  EXPECT_TRUE(bytes_with(1) == bytes_with(7));
}

stream::Spec batch_with_table(size_t inputs) {
  constexpr auto kKind = features::FeaturePart::Kind::kPawnPairs;
  const std::string file = test::features_file(
      test::table_part(kKind, inputs, 10, test::random_entries(kKind, inputs, 1)));
  return with_tables({features::FeatureSet::from_file(file, chess::Convention::kNnue2026)}, {},
                     [](features::BatchLayout complete) {
                       return fen_batch({"k7/pp6/8/8/8/8/P7/7K w"}, std::move(complete));
                     });
}

TEST(Tables, AreReservedOnceForAllThatUseThemAndOnlyWhileTheyDo) {
  Engine engine({});
  const auto reserved = [&] { return test::status_of(engine).reserved_bytes; };
  const size_t table = features::PairTable::bytes_for(features::PairTable::Kind::kPawnPairs, 100);
  {
    std::list<test::Reader> readers;
    for (const size_t inputs : {100, 100, 101}) {
      readers.emplace_back(engine, batch_with_table(inputs));
      EXPECT_EQ(readers.back().next_batch()->arrays.at(0).array.bytes()[0], 3);
      EXPECT_EQ(reserved() / table, inputs - 99);
    }
  }
  EXPECT_EQ(reserved(), 0);
}

TEST(FenBatch, NamesTheBadOne) {
  Engine engine({});
  EXPECT_ERROR(test::Reader(engine, fen_batch({"k7/8/8/8/8/8/8/7K w", "?"}, layout())).next_batch(),
               kInvalidArgument, "fens[1]");
}

}  // namespace
}  // namespace sparsefeed::positions
