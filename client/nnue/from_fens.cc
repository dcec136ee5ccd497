#include <algorithm>

#include "features/batch.h"
#include "features_file.h"
#include "installation.h"
#include "loader.h"

namespace sparsefeed::nnue {
namespace {

template <class T>
std::span<const T> view(const Arrays& arrays, std::string_view name) {
  const auto found = std::ranges::find(arrays, name, &NamedArray::name);
  const bool has_it = found != arrays.end() && found->array.dtype() == dtype_of<T>();
  return has_it ? found->array.values<T>() : std::span<const T>();
}

features::FeatureSet feature_set(const std::string& names, chess::Convention convention) {
  const std::string path = features_file();
  if (path.empty()) return {names, convention};
  // It is never destroyed, and a library has one convention.
  static const auto* from_file = new features::FeatureSet(
      features::FeatureSet::from_file(client::detail::read_features_file(path), convention)
          .unpacked());
  return *from_file;
}

}  // namespace

client::Batch from_fens(const std::string& names, client::Convention convention,
                        std::span<const char* const> fens) {
  const bool old = convention == client::Convention::kNnue2025;
  const features::BatchLayout layout{
      feature_set(names, old ? chess::Convention::kNnue2025 : chess::Convention::kNnue2026)};
  std::vector<std::string> texts;
  for (const char* fen : fens) texts.emplace_back(fen == nullptr ? "" : fen);
  const auto arrays =
      std::make_shared<const Arrays>(features::build_batch_from_fens(layout, texts));
  client::Batch batch{.num_inputs = static_cast<uint32_t>(layout.features.inputs()),
                      .width = static_cast<uint32_t>(layout.features.width()),
                      .counts = view<uint8_t>(*arrays, "counts"),
                      .first_indices = view<uint16_t>(*arrays, "first_indices"),
                      .second_indices = view<uint16_t>(*arrays, "second_indices"),
                      .values = view<uint8_t>(*arrays, "values"),
                      .score = view<int16_t>(*arrays, "score"),
                      .result = view<int8_t>(*arrays, "result"),
                      .white_to_move = view<uint8_t>(*arrays, "white_to_move"),
                      .piece_count = view<uint8_t>(*arrays, "piece_count"),
                      .memory = arrays,
                      .second_counts = view<uint8_t>(*arrays, "second_counts"),
                      .second_values = view<uint8_t>(*arrays, "second_values"),
                      .wide_first_indices = view<uint32_t>(*arrays, "first_indices"),
                      .wide_second_indices = view<uint32_t>(*arrays, "second_indices")};
  for (const features::FeatureBlock& block : layout.features.blocks())
    batch.block_offsets.push_back(block.offset);
  return batch;
}

}  // namespace sparsefeed::nnue
