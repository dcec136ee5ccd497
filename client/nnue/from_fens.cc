#include <algorithm>

#include "features/batch.h"
#include "loader.h"

namespace sparsefeed::nnue {
namespace {

template <class T>
std::span<const T> view(const Arrays& arrays, std::string_view name) {
  const auto found = std::ranges::find(arrays, name, &NamedArray::name);
  return found == arrays.end() ? std::span<const T>() : found->array.values<T>();
}

}  // namespace

client::Batch from_fens(const std::string& names, client::Convention convention,
                        std::span<const char* const> fens) {
  const bool old = convention == client::Convention::kNnue2025;
  const features::BatchLayout layout{
      {names, old ? chess::Convention::kNnue2025 : chess::Convention::kNnue2026}};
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
                      .memory = arrays};
  for (const features::FeatureBlock& block : layout.features.blocks())
    batch.block_offsets.push_back(block.offset);
  return batch;
}

}  // namespace sparsefeed::nnue
