// The loop that turns records into a batch's arrays. Each CPU level compiles it with its own
// instructions, and may bring its own Board.
#pragma once

#include <variant>

#include "features/batch.h"

namespace sparsefeed::features {

// Where a kernel writes. Each has room for all the records, and the rows for kRowSlack more for
// each block.
struct Outputs {
  Rows indices;
  uint8_t* counts;
  int16_t* score;
  int8_t* result;
  uint8_t* white_to_move;
  uint8_t* piece_count;
};

[[noreturn]] void refuse_crowded(const chess::Record& record, size_t active, int width);

// A Board's own namespace may have better overloads.
int write_rows(const auto& set, const auto& board, const Rows& rows) {
  return set.write(board, rows);
}

using Gathered = std::array<chess::Record, 512>;

// Each record of a large window is a miss in the cache and in the TLB. The misses overlap only in a
// loop that does nothing else.
inline void gather(RecordRefs records, Gathered& gathered) {
  constexpr size_t kLookAhead = 64;
  for (size_t i = 0; i < std::min(gathered.size(), records.size()); ++i) {
    if (i + kLookAhead < records.size())
      __builtin_prefetch(records[i + kLookAhead], /*rw=*/0, /*locality=*/1);
    gathered[i] = *records[i];
  }
}

// Returns the number of indices in each of the two arrays.
template <class AnyBoard>
size_t write_batch(const BatchLayout& layout, RecordRefs records, const Outputs& out) {
  const std::span<const Block> blocks = layout.features.blocks();
  const auto width = static_cast<size_t>(layout.features.width());
  Gathered gathered;
  std::array<AnyBoard, AnyBoard::kAtOnce> boards;
  uint8_t* next_count = out.counts;
  size_t total = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    if (i % gathered.size() == 0) gather(records.subspan(i), gathered);
    if (i % boards.size() == 0) {
      for (size_t k = 0; k < std::min(boards.size(), records.size() - i); ++k)
        boards[k].load(gathered[(i + k) % gathered.size()]);
    }
    const chess::Record& record = gathered[i % gathered.size()];
    const AnyBoard& board = boards[i % boards.size()];
    const int white = int{layout.side_to_move_first} & int{record.black_to_move};
    const size_t row_start = total;
    for (const Block& block : blocks) {
      const Rows rows = {out.indices[white] + total, out.indices[1 - white] + total};
      const int count =
          std::visit([&](const auto& set) { return write_rows(set, board, rows); }, block.encoder);
      *next_count++ = static_cast<uint8_t>(count);
      total += count;
    }
    if (total - row_start > width)
      refuse_crowded(record, total - row_start, layout.features.width());
    out.score[i] = record.score;
    out.result[i] = record.result;
    out.white_to_move[i] = record.black_to_move ? 0 : 1;
    out.piece_count[i] = static_cast<uint8_t>(board.size);
  }
  return total;
}

// It exists on x86-64 only.
size_t write_batch_avx512(const BatchLayout& layout, RecordRefs records, const Outputs& out);

}  // namespace sparsefeed::features
