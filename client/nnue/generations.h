// The C structures of nnue-pytorch's two generations. The trainer declares them again in ctypes,
// so the order and the types of the fields are fixed.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "sparsefeed/client.h"

namespace sparsefeed::nnue {

struct BatchStart {
  int num_inputs;
  int size;
  float* is_white;
  float* outcome;
  float* score;
  int num_active_white_features;
  int num_active_black_features;
  int max_active_features;
  int* white;
  int* black;
};

// One block of each type per batch: the 2026 trainer reads across the arrays within them.
struct Blocks {
  std::vector<float> floats;
  std::vector<int> ints;

  // Of the rows that were last written, by side. The trainer only reads a batch, so the next one
  // finds nine tenths of its padding in place.
  std::array<std::vector<uint32_t>, 2> row_lengths;
  uint32_t width = 0;
};

// The blocks are left with room for that many more numbers after these arrays.
BatchStart lay_out(const client::Batch& batch, Blocks& blocks, size_t more_floats,
                   size_t more_ints);

// With filtering off, the trainer's own loader keeps even the entries that have no score.
inline constexpr client::Filter kKeepAll{.filtered = false,
                                         .wld_filtered = false,
                                         .soft_early_fen_skipping = 0,
                                         .skip_no_score = false,
                                         .skip_placeholder_zero = false,
                                         .balance_piece_counts = false};

namespace nnue_2025 {

inline constexpr auto kConvention = client::Convention::kNnue2025;

struct SkipConfig {
  bool filtered;
  int random_fen_skipping;
  bool wld_filtered;
  int early_fen_skipping;
  int simple_eval_skipping;
  int param_index;
};

struct SparseBatch {
  BatchStart start;
  float* white_values;
  float* black_values;
  int* psqt_indices;
  int* layer_stack_indices;
};

// The trainer's default of -1 for early_fen_skipping is enough to turn filtering on.
inline client::Filter to_filter(const SkipConfig& skip) {
  if (!skip.filtered && !skip.wld_filtered && skip.random_fen_skipping == 0 &&
      skip.early_fen_skipping == 0) {
    return kKeepAll;
  }
  return client::Filter{.filtered = skip.filtered,
                        .random_fen_skipping = skip.random_fen_skipping,
                        .wld_filtered = skip.wld_filtered,
                        .early_fen_skipping = skip.early_fen_skipping,
                        .simple_eval_skipping = skip.simple_eval_skipping};
}

inline SparseBatch to_sparse_batch(const client::Batch& batch, Blocks& blocks) {
  const size_t size = batch.size();
  const size_t padded = size * batch.width;
  const BatchStart start = lay_out(batch, blocks, 2 * padded, 2 * size);
  float* values = start.score + size;
  int* stacks = start.black + padded;
  batch.pad_values({values, padded});
  if (batch.second_counts.empty()) {
    std::copy_n(values, padded, values + padded);
  } else {
    batch.pad_second_values({values + padded, padded});
  }
  std::ranges::transform(batch.piece_count, stacks, [](int pieces) { return (pieces - 1) / 4; });
  std::copy_n(stacks, size, stacks + size);
  return {start, values, values + padded, stacks, stacks + size};
}

}  // namespace nnue_2025

namespace nnue_2026 {

inline constexpr auto kConvention = client::Convention::kNnue2026;

struct SkipConfig {
  bool filtered;
  int random_fen_skipping;
  bool wld_filtered;
  int early_fen_skipping;
  int soft_early_fen_skipping;
  int simple_eval_skipping;
  int param_index;
  std::array<double, 5> pc_y;
  std::array<client::Filter::PlyPoint, 4> ply_curve;
};

struct SparseBatch {
  BatchStart start;
  int* piece_count;
};

inline client::Filter to_filter(const SkipConfig& skip) {
  if (!skip.filtered && !skip.wld_filtered && skip.random_fen_skipping <= 0 &&
      skip.early_fen_skipping < 0 && skip.soft_early_fen_skipping <= 0) {
    return kKeepAll;
  }
  return client::Filter{skip.filtered,
                        skip.random_fen_skipping,
                        skip.wld_filtered,
                        skip.early_fen_skipping,
                        skip.soft_early_fen_skipping,
                        skip.simple_eval_skipping,
                        skip.pc_y,
                        skip.ply_curve};
}

inline SparseBatch to_sparse_batch(const client::Batch& batch, Blocks& blocks) {
  const BatchStart start = lay_out(batch, blocks, 0, batch.size());
  int* piece_count = start.black + batch.size() * batch.width;
  std::ranges::copy(batch.piece_count, piece_count);
  return {start, piece_count};
}

}  // namespace nnue_2026
}  // namespace sparsefeed::nnue
