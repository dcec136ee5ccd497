// The loop that turns records into a batch's arrays. Each CPU level compiles it with its own
// instructions, and may bring its own Board.
#pragma once

#include <variant>

#include "features/batch.h"

namespace sparsefeed::features {

// The arrays that a kernel writes. Each has room for all records, and the rows kRowSlack more for
// each block.
struct Outputs {
  Rows indices;
  uint8_t* counts;
  int16_t* score;
  int8_t* result;
  uint8_t* white_to_move;
  uint8_t* piece_count;
};

[[noreturn]] void refuse_crowded(const chess::Record& record, int active, int width);

// A Board's own namespace may have overloads for the sets that need them.
template <class AnyBoard>
int write_rows(const auto& set, const AnyBoard& board, const Rows& rows)
  requires requires { set.write(board, rows); }
{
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

// `write_blocks(board, rows, counts)` returns the length of the rows, and moves `counts` on.
template <class AnyBoard>
size_t write_positions(const BatchLayout& layout, RecordRefs records, Outputs out,
                       const auto& write_blocks) {
  const int width = layout.features.width();
  const bool may_swap = layout.side_to_move_first;
  Gathered gathered;
  std::array<AnyBoard, AnyBoard::kAtOnce> boards;
  size_t total = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    if (i % gathered.size() == 0) gather(records.subspan(i), gathered);
    if (i % boards.size() == 0) {
      for (size_t k = 0; k < std::min(boards.size(), records.size() - i); ++k)
        boards[k].load(gathered[(i + k) % gathered.size()]);
    }
    const chess::Record& record = gathered[i % gathered.size()];
    const AnyBoard& board = boards[i % boards.size()];
    const int white = int{may_swap} & int{record.black_to_move};
    const int length = write_blocks(
        board, {out.indices[white] + total, out.indices[1 - white] + total}, out.counts);
    if (length > width) refuse_crowded(record, length, width);
    total += length;
    out.score[i] = record.score;
    out.result[i] = record.result;
    out.white_to_move[i] = record.black_to_move ? 0 : 1;
    out.piece_count[i] = static_cast<uint8_t>(board.size);
  }
  return total;
}

// Returns the number of indices in each of the two arrays. `LightBoard` need only serve KingPiece.
template <class AnyBoard, class LightBoard = AnyBoard>
size_t write_batch(const BatchLayout& layout, RecordRefs records, const Outputs& out) {
  const std::span<const FeatureBlock> blocks = layout.features.blocks();
  // The commonest case is so little work that choosing the block would double it.
  if (const auto* only = std::get_if<KingPiece>(&blocks[0].encoder); only && blocks.size() == 1) {
    return write_positions<LightBoard>(
        layout, records, out, [set = *only](const LightBoard& board, Rows rows, uint8_t*& counts) {
          return *counts++ = static_cast<uint8_t>(set.write(board, rows));
        });
  }
  return write_positions<AnyBoard>(
      layout, records, out, [blocks](const AnyBoard& board, Rows rows, uint8_t*& counts) {
        int length = 0;
        for (const FeatureBlock& block : blocks) {
          const Rows rest = {rows[0] + length, rows[1] + length};
          const int count = std::visit(
              [&](const auto& set) { return write_rows(set, board, rest); }, block.encoder);
          *counts++ = static_cast<uint8_t>(count);
          length += count;
        }
        return length;
      });
}

// The AVX-512 kernel, which exists on x86-64 only.
size_t write_batch_avx512(const BatchLayout& layout, RecordRefs records, const Outputs& out);

}  // namespace sparsefeed::features
