// A libFuzzer target for the features file. By its first byte, the input is a whole file, the parts
// of one with a right checksum, or a recipe for a sound table. A file must be refused with an
// Error, or give indices in range, the same at every CPU level.
//
//   features_fuzzer CORPUS_FOLDER [libFuzzer's flags]

#include "base/error.h"
#include "features/batch.h"
#include "support/features_files.h"
#include "support/games.h"

namespace sparsefeed::features {
namespace {

// The entries repeat the recipe's numbers, in runs whose length it gives too.
std::string table_from(std::string_view recipe) {
  const auto byte = [&](size_t i) -> size_t {
    return static_cast<uint8_t>(recipe[i % recipe.size()]);
  };
  using enum FeaturePart::Kind;
  // A table of attacks is slow to make.
  const auto kind = byte(0) == 0 ? kAttacks : byte(0) % 2 == 0 ? kPieces : kPawnPairs;
  const size_t inputs = 1 + (byte(1) << 9 | byte(2) << 1);
  std::vector<int32_t> entries(FeaturePart{.kind = kind}.entry_count());
  for (size_t i = 0; i < entries.size(); ++i) {
    const size_t step = byte(5 + (i >> byte(4) % 16));
    entries[i] = step == 0 ? kNoFeature : static_cast<int32_t>(i * step % inputs);
  }
  return test::table_part(kind, inputs, byte(3), entries, 0);
}

void check_range(const FeatureSet& set, const Array& counts, const Array& indices) {
  size_t next = 0;
  for (size_t i = 0; i < counts.bytes().size(); ++i) {
    const auto inputs = static_cast<uint32_t>(set.blocks()[i % set.blocks().size()].inputs);
    for (const size_t end = next + counts.bytes()[i]; next < end; ++next) {
      if ((set.is_wide() ? indices.values<uint32_t>()[next] : indices.values<uint16_t>()[next]) >=
          inputs)
        std::abort();
    }
  }
}

void run(const std::string& file) {
  static const std::vector<chess::Record> records = [] {
    std::vector<chess::Record> packed;
    for (const chess::Entry& entry : test::random_games(1, 1)) packed.push_back(pack(entry));
    return packed;
  }();
  std::vector<const chess::Record*> refs;
  for (size_t i = 0; i < records.size(); i += 3) refs.push_back(&records[i]);
  const BatchLayout layout{FeatureSet::from_file(file, chess::Convention::kNnue2025).unpacked()};
  const Arrays expected = build_batch(layout, refs, CpuLevel::kPortable);
  check_range(layout.features, expected[0].array, expected[1].array);
  const Arrays fastest = build_batch(layout, refs);
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!std::ranges::equal(fastest[i].array.bytes(), expected[i].array.bytes())) std::abort();
  }
}

}  // namespace
}  // namespace sparsefeed::features

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sparsefeed;  // NOLINT(google-build-using-namespace)
  if (size < 2) return 0;
  const std::string rest(reinterpret_cast<const char*>(data) + 1, size - 1);
  try {
    features::run(data[0] % 8 == 0   ? rest
                  : data[0] % 8 == 1 ? test::features_file(features::table_from(rest))
                                     : test::features_file(rest));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) std::abort();
  }
  return 0;
}
