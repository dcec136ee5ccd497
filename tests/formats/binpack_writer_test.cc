#include <gtest/gtest.h>

#include "chess/fen.h"
#include "formats/binpack/writer.h"
#include "support/errors.h"
#include "support/games.h"

namespace sparsefeed::formats::binpack {
namespace {

using test::Bytes;
using test::Entries;

Entries read(const Bytes& bytes) {
  const BlockContents contents = test::read_all(test::MemoryFile(bytes));
  EXPECT_TRUE(contents.damage.empty());
  return test::unpacked(contents.filtered.records);
}

TEST(BinpackWriter, RandomGamesSurviveTheRoundTrip) {
  const Entries entries = test::random_games(5, 400);
  EXPECT_EQ(read(test::to_binpack(entries)), entries);
  EXPECT_EQ(read(test::to_binpack(entries, 500)), entries);
}

TEST(BinpackWriter, NoEntriesGiveAnEmptyFile) { EXPECT_TRUE(test::to_binpack({}).empty()); }

TEST(BinpackWriter, AMoveThatFitsNoListGetsAStemOfItsOwn) {
  Entries entries = test::random_games(6, 10);
  entries.at(20).move = {};
  entries.at(30).move = {chess::make_square(0, 0), chess::make_square(6, 7)};
  EXPECT_EQ(read(test::to_binpack(entries)), entries);
}

TEST(BinpackWriter, ReproducesTheOriginalToolsFiles) {
  SKIP_WITHOUT_REFERENCE_DATA();
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(*test::reference_data() / "chess")) {
    if (file.path().extension() != ".binpack") continue;
    const Bytes bytes = test::read_bytes(file.path());
    EXPECT_TRUE(test::to_binpack(read(bytes)) == bytes) << file.path();
    ++files;
  }
  EXPECT_GE(files, 6);
}

TEST(BinpackWriter, ClosesChunksWhereTheOriginalDoes) {
  SKIP_WITHOUT_REFERENCE_DATA();
  std::vector<size_t> payloads;
  Writer writer([&](auto chunk) { payloads.push_back(chunk.size() - kHeaderBytes); });
  for (const char* name : {"first20k.binpack", "small.binpack"}) {
    for (const chess::Entry& entry :
         read(test::read_bytes(*test::reference_data() / "chess" / name))) {
      writer.add(entry);
    }
  }
  writer.finish();
  EXPECT_EQ(payloads, (std::vector<size_t>{1'048'603, 49'487}));
}

}  // namespace
}  // namespace sparsefeed::formats::binpack
