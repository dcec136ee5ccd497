#include "features/batch.h"

#include <gtest/gtest.h>

#include "base/random.h"
#include "chess/fen.h"
#include "features/emulated_avx512.h"
#include "support/errors.h"
#include "support/features_files.h"
#include "support/games.h"

namespace sparsefeed::features {
namespace {

using chess::Convention;

constexpr std::string_view kEverything =
    "Full_Threats+PP_3Wide+HalfKP^+HalfKA^+HalfKAv2+HalfKAv2_hm^+Chess768";

// `how` is a level or a kernel.
template <class How = CpuLevel>
Arrays build(const BatchLayout& layout, const test::Entries& entries,
             const How& how = cpu_level()) {
  std::vector<chess::Record> records(entries.size());
  std::vector<const chess::Record*> refs(entries.size());
  for (size_t i = 0; i < entries.size(); ++i) refs[i] = &(records[i] = pack(entries[i]));
  return build_batch(layout, refs, how);
}

void expect_agreement(const BatchLayout& layout, const test::Entries& entries) {
  const Arrays expected = build(layout, entries, CpuLevel::kPortable);
  const auto compare = [&](const Arrays& actual, std::string_view kernel) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_TRUE(std::ranges::equal(actual[i].array.bytes(), expected[i].array.bytes()))
          << layout.features.key() << ": " << actual[i].name << " at " << kernel;
    }
  };
  for (const CpuLevel level : supported_cpu_levels())
    compare(build(layout, entries, level), to_string(level));
#ifdef __x86_64__
  if (cpu_level() == CpuLevel::kAvx2)
    compare(build(layout, entries, Kernel(test::write_emulated_avx512)), "emulated AVX-512");
#endif
}

// A table of each kind, among built-in sets.
FeatureSet random_tables(size_t inputs, uint64_t sparseness) {
  using enum FeaturePart::Kind;
  std::string parts = test::name_part("HalfKP^");
  for (const auto kind : {kAttacks, kPieces, kPawnPairs})
    parts += test::table_part(kind, inputs, kMaxTableWidth,
                              test::random_entries(kind, inputs, sparseness), 0);
  parts += test::name_part("Full_Threats") + test::name_part("PP_3Wide");
  return FeatureSet::from_file(test::features_file(parts), Convention::kNnue2026).unpacked();
}

// Any pieces anywhere, with few types in one position and on as few as four files.
chess::Entry scattered_pieces(Random& random) {
  chess::Entry entry;
  const uint64_t files = 4 + random.below(5);
  const uint64_t first_file = random.below(9 - files);
  const std::array types = {random.below(5), random.below(5), random.below(5)};
  for (uint64_t tries = 2 + random.below(60);
       tries > 0 && chess::count(entry.position.occupied()) < 32;) {
    const int placed = chess::count(entry.position.occupied());
    const auto type = placed < 2 ? chess::PieceType::kKing
                                 : static_cast<chess::PieceType>(types[random.below(3)]);
    const bool pawn = type == chess::PieceType::kPawn;
    const chess::Square square =
        chess::make_square(static_cast<int>(first_file + random.below(files)),
                           static_cast<int>(pawn ? 1 + random.below(6) : random.below(8)));
    if (placed >= 2) --tries;
    if (entry.position.occupied() & bit(square)) continue;
    entry.position.put(static_cast<chess::Color>(placed < 2 ? placed : random.below(2)), type,
                       square);
  }
  return entry;
}

TEST(FeatureKernels, AgreeWithThePortableOneOnGames) {
  const test::Entries entries = test::random_games(4, 100);
  for (const std::string_view names : {kEverything, {"HalfKAv2_hm"}, {"HalfKP^"}, {"PP_3Wide"}})
    expect_agreement({FeatureSet(names, Convention::kNnue2025), true, 8}, entries);
}

// Replicas on any architecture must send the same bytes. The order within a row is not promised
// from one version to the next, so this number may be renewed along with it.
TEST(FeatureKernels, GiveTheSameBytesOnEveryMachine) {
  uint64_t signature = 0;
  const BatchLayout layout{FeatureSet(kEverything, Convention::kNnue2026)};
  for (const auto& [name, array] : build(layout, test::random_games(4, 100))) {
    for (const uint8_t byte : array.bytes()) signature = make_key(signature, byte);
  }
  EXPECT_EQ(signature, 13139716307966808106U);
}

TEST(FeatureKernels, AgreeOnPositionsThatNoGameHas) {
  Random random(1);
  test::Entries entries(50'000);
  std::ranges::generate(entries, [&] { return scattered_pieces(random); });
  expect_agreement({FeatureSet(kEverything, Convention::kNnue2026)}, entries);
}

TEST(FeatureKernels, AgreeOnTablesOnEitherSideOfSixteenBits) {
  Random random(2);
  test::Entries entries = test::random_games(5, 10);
  std::generate_n(std::back_inserter(entries), 5'001, [&] { return scattered_pieces(random); });
  for (const size_t inputs : {UINT16_MAX, UINT16_MAX + 1})
    expect_agreement({random_tables(inputs, 3), true}, entries);
}

TEST(FeatureKernels, AgreeOnTablesThatCountEveryPair) {
  expect_agreement({random_tables(1000, 1)}, test::random_games(6, 10));
}

TEST(FeatureKernels, TakeAnEmptyBatch) {
  for (const auto& [name, array] : build({FeatureSet(kEverything, Convention::kNnue2026)}, {})) {
    EXPECT_EQ(array.element_count(), 0) << name;
  }
}

TEST(FeatureKernels, RefuseAPositionThatOverflowsARow) {
  const auto crowded = [](const char* names, const char* fen) {
    build({FeatureSet(names, Convention::kNnue2026)}, {chess::parse_fen(fen)});
  };
  EXPECT_ERROR(crowded("PP_3Wide", "7k/ppppp3/ppppp3/ppppp3/PPPPP3/PPPPP3/PPPPP3/7K w"), kLimit,
               "has 219 features, but a row holds 128");
  EXPECT_ERROR(crowded("Full_Threats", "7k/8/QNQNQN2/NQNQNQ2/QNQNQN2/NQNQNQ2/QNQNQN2/7K w"), kLimit,
               "the position 7k/8/QNQNQN2");
}

TEST(FeatureSet, PartsAddUp) {
  const FeatureSet set("Full_Threats+PP_3Wide+HalfKAv2_hm^", Convention::kNnue2026);
  EXPECT_EQ(set.inputs(), 88'944);
  EXPECT_EQ(set.width(), 288);
  EXPECT_EQ(set.blocks().at(2).offset, 59'808 + 4'560);
}

TEST(FeatureSet, MistakesAreNamed) {
  const auto make = [](const char* names, const std::vector<uint32_t>& buckets = {}) {
    return FeatureSet(names, Convention::kNnue2026, buckets);
  };
  EXPECT_ERROR(make("HalfKP+halfka"), kInvalidArgument, "unknown feature set 'halfka'; known are");
  EXPECT_ERROR(make("HalfKP+"), kInvalidArgument, "unknown feature set ''");
  EXPECT_ERROR(make("PP_3Wide^"), kInvalidArgument, "'PP_3Wide^'");
  EXPECT_ERROR(make("KingBuckets", {1, 2}), kInvalidArgument, "king_buckets has 2 numbers");
  EXPECT_ERROR(make("KingBuckets", std::vector<uint32_t>(32, 64)), kInvalidArgument, "holds 64");
  EXPECT_ERROR(make("HalfKP", std::vector<uint32_t>(32)), kInvalidArgument, "has no KingBuckets");
}

}  // namespace
}  // namespace sparsefeed::features
