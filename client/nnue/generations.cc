#include "generations.h"

#include "padding.h"

namespace sparsefeed::nnue {

BatchStart lay_out(const client::Batch& batch, Blocks& blocks, size_t more_floats,
                   size_t more_ints) {
  const size_t size = batch.size();
  const size_t padded = size * batch.width;
  // One spare, so that an empty batch has no null pointers, which NumPy refuses.
  blocks.floats.resize(3 * size + more_floats + 1);
  blocks.ints.resize(2 * padded + more_ints + 1);
  float* floats = blocks.floats.data();
  int* ints = blocks.ints.data();
  std::ranges::copy(batch.white_to_move, floats);
  std::ranges::transform(batch.result, floats + size,
                         [](float result) { return (result + 1) / 2; });
  std::ranges::copy(batch.score, floats + 2 * size);
  if (blocks.width != batch.width) blocks.row_lengths = {};
  blocks.width = batch.width;
  const auto white = client::detail::Side::first(batch);
  const auto black = client::detail::Side::second(batch);
  pad_indices(batch, white, {ints, padded}, blocks.row_lengths[0]);
  pad_indices(batch, black, {ints + padded, padded}, blocks.row_lengths[1]);
  return {static_cast<int>(batch.num_inputs),
          static_cast<int>(size),
          floats,
          floats + size,
          floats + 2 * size,
          static_cast<int>(white.total()),
          static_cast<int>(black.total()),
          static_cast<int>(batch.width),
          ints,
          ints + padded};
}

}  // namespace sparsefeed::nnue
