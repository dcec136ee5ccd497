#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "formats/catalog.h"
#include "support/format_checks.h"

namespace sparsefeed::formats {
namespace {

using test::Bytes;
using test::MemoryFile;

class EveryFormat : public testing::TestWithParam<size_t> {
 protected:
  const Format& format = *all_formats()[GetParam()];
  const Bytes bytes = test::sample_file(format, 1, 20);
  const MemoryFile file{bytes};
};

TEST_P(EveryFormat, IsToldByItsContentWhateverItsName) {
  for (const char* name : {"a", "a.bin", "a.BINPACK", "a.txt", "a.epd", "a.pgn"}) {
    EXPECT_EQ(detect(MemoryFile(bytes, name)).format, &format) << name;
  }
}

TEST_P(EveryFormat, GivesTheSameEntriesHoweverItIsCut) {
  const BlockContents whole = test::read_as(format, file);
  ASSERT_GT(whole.filtered.entries, 400);
  for (const uint64_t block_bytes : {31, 256, 1000, 4097}) {
    const BlockContents cut = test::read_as(format, file, {.block_bytes = block_bytes});
    EXPECT_TRUE(cut.filtered.records == whole.filtered.records) << block_bytes;
    EXPECT_TRUE(cut.damage.empty()) << block_bytes;
  }
}

TEST_P(EveryFormat, IsFilteredAlikeAtEveryCpuLevel) {
  const filter::FilterTables tables({.random_fen_skipping = 2, .simple_eval_skipping = 300});
  const auto kept = [&](CpuLevel level) {
    return test::read_as(format, file, {.tables = tables, .level = level}).filtered;
  };
  const filter::FilterResult portable = kept(CpuLevel::kPortable);
  EXPECT_THAT(portable.records.size(),
              testing::AllOf(testing::Gt(20), testing::Lt(portable.entries / 2)));
  for (const CpuLevel level : supported_cpu_levels()) EXPECT_TRUE(kept(level) == portable);
}

TEST_P(EveryFormat, ScalesScoresButNotMatesOrTheMarkForNone) {
  const auto stored = test::read_as(format, file).filtered.records;
  const auto scaled =
      test::read_as(format, file, {.interpretation = {.score_scale = 2.5}}).filtered.records;
  ASSERT_EQ(scaled.size(), stored.size());
  for (size_t i = 0; i < stored.size(); ++i) {
    const int score = stored[i].score;
    const long rounded = std::clamp(std::lround(score * 2.5), -30'999L, 30'999L);
    ASSERT_EQ(scaled[i].score, std::abs(score) >= 31'000 ? score : rounded);
  }
}

TEST_P(EveryFormat, AFileCutShortIsReported) {
  const Bytes cut(bytes.begin(), bytes.end() - 5);
  EXPECT_EQ(test::read_as(format, MemoryFile(cut)).damage.size(), 1);
}

TEST_P(EveryFormat, KeepsItsPromisesOnRandomDamage) {
  Random random(7);
  for (uint64_t round = 0; round < 150; ++round) {
    Bytes damaged = test::sample_file(format, round % 10, 2);
    damaged.resize(std::min<size_t>(damaged.size(), 3000));
    for (uint64_t left = random.below(6); left > 0 && !damaged.empty(); --left) {
      const auto place = damaged.begin() + static_cast<ptrdiff_t>(random.below(damaged.size()));
      const uint8_t other = damaged[random.below(damaged.size())];
      if (round % 3 == 0) {
        damaged.erase(place);
      } else {
        *place = round % 3 == 1 ? other : static_cast<uint8_t>(*place ^ 1 << random.below(8));
      }
    }
    ASSERT_EQ(test::broken_promise(format, damaged), "") << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, EveryFormat, testing::Range(size_t{0}, all_formats().size()),
                         [](const auto& each) {
                           std::string name(all_formats()[each.param]->name);
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST(ReferenceFiles, GiveTheSameEntriesHoweverTheyAreCut) {
  SKIP_WITHOUT_REFERENCE_DATA();
  int files = 0;
  for (const auto& found : std::filesystem::directory_iterator(*test::reference_data() / "chess")) {
    const std::string name = found.path().filename();
    if (formats_by_extension(name).empty() || name.find(".expected.") != name.npos) continue;
    const DiskFile file({name, found.path()});
    const Format& format = *detect(file).format;
    const BlockContents whole = test::read_as(format, file);
    EXPECT_GT(whole.filtered.entries, 0) << name;
    for (const uint64_t pieces : {7, 61}) {
      const BlockContents cut =
          test::read_as(format, file, {.block_bytes = file.size() / pieces + 1});
      EXPECT_TRUE(cut.filtered.records == whole.filtered.records) << name;
      EXPECT_TRUE(cut.damage.empty()) << name;
    }
    ++files;
  }
  EXPECT_GE(files, 30);
}

}  // namespace
}  // namespace sparsefeed::formats
