// The loop that turns records into a batch's arrays. Each CPU level compiles it with its own
// instructions, and may bring its own Board.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "base/prefetch.h"
#include "features/batch.h"
#include "features/pair_listing.h"

namespace sparsefeed::features {

// The arrays that a kernel writes. Each has room for all records, and the rows kRowSlack more for
// each block.
struct Outputs {
  std::array<void*, 2> indices;  // uint32_t for a wide set, else uint16_t
  std::array<uint8_t*, 2> counts;
  int16_t* score;
  int8_t* result;
  uint8_t* white_to_move;
  uint8_t* piece_count;
};

[[noreturn]] void refuse_crowded(const chess::Record& record, int active, int width,
                                 const FeatureSet& set);

// A Board's own namespace may have overloads of these.
template <class AnyBoard>
void pair_pawns(std::span<AnyBoard> /*boards*/, int /*files_apart*/) {}

inline int write_rows(const KingPiece& set, const auto& board, const Rows<uint16_t>& rows) {
  return set.write(board, rows);
}

inline int write_rows(const PawnPairs& set, const Board& board, const Rows<uint16_t>& rows) {
  return set.write(board, rows);
}

template <class AnyBoard, class Index>
Counts write_pairs(const PairTable& table, const AnyBoard& board, const PairLists& lists,
                   size_t position, const Rows<Index>& rows) {
  return table.write(board, lists.codes_of(position), rows);
}

// For the sets that are worked out in 16 bits.
template <class Index>
Counts write_computed(const auto& set, const auto& board, const Rows<Index>& rows) {
  if constexpr (sizeof(Index) == sizeof(uint16_t)) {
    const int count = write_rows(set, board, rows);
    return {count, count};
  } else {
    constexpr int kRun = 32;
    std::array<std::array<uint16_t, kRowSlack>, 2> narrow;
    const int count = write_rows(set, board, {narrow[0].data(), narrow[1].data()});
    for (int done = 0; done < count; done += kRun) {
      for (const int view : {0, 1}) std::copy_n(&narrow[view][done], kRun, rows[view] + done);
    }
    return {count, count};
  }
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

inline void write_labels(const chess::Record& record, int pieces, const Outputs& out, size_t i) {
  out.score[i] = record.score;
  out.result[i] = record.result;
  out.white_to_move[i] = record.black_to_move ? 0 : 1;
  out.piece_count[i] = static_cast<uint8_t>(pieces);
}

// For sets whose two rows have one length, which is quicker than keeping two. `write_blocks(board,
// rows, counts)` returns that length, and moves `counts` on.
template <class AnyBoard>
Totals write_even_rows(const BatchLayout& layout, RecordRefs records, const Outputs out,
                       const auto& write_blocks) {
  const int width = layout.features.width();
  const bool may_swap = layout.side_to_move_first;
  Gathered gathered;
  std::array<AnyBoard, AnyBoard::kWorksOutThreats ? kGroup : AnyBoard::kAtOnce> boards;
  uint8_t* counts = out.counts[0];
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
    const Rows<uint16_t> rows = {static_cast<uint16_t*>(out.indices[white]) + total,
                                 static_cast<uint16_t*>(out.indices[1 - white]) + total};
    const int length = write_blocks(board, rows, counts);
    if (length > width) refuse_crowded(record, length, width, layout.features);
    total += length;
    write_labels(record, board.size, out, i);
  }
  std::copy(out.counts[0], counts, out.counts[1]);
  return {total, total};
}

// The commonest case is so little work that choosing the block would double it.
template <class AnyBoard>
Totals write_king_pieces(const BatchLayout& layout, RecordRefs records, const Outputs& out) {
  const KingPiece set = std::get<KingPiece>(layout.features.blocks()[0].encoder);
  return write_even_rows<AnyBoard>(
      layout, records, out, [set](const AnyBoard& board, Rows<uint16_t> rows, uint8_t*& counts) {
        return *counts++ = static_cast<uint8_t>(set.write(board, rows));
      });
}

// For a board that works out all built-in sets by itself.
template <class AnyBoard>
Totals write_built_in_sets(const BatchLayout& layout, RecordRefs records, const Outputs& out) {
  const std::span<const FeatureBlock> blocks = layout.features.blocks();
  return write_even_rows<AnyBoard>(
      layout, records, out, [blocks](const AnyBoard& board, Rows<uint16_t> rows, uint8_t*& counts) {
        int length = 0;
        for (const FeatureBlock& block : blocks) {
          const Rows<uint16_t> rest = {rows[0] + length, rows[1] + length};
          const auto* threats = std::get_if<FullThreats>(&block.encoder);
          const auto* pawns = std::get_if<PawnPairs>(&block.encoder);
          const int count = threats != nullptr ? write_rows(*threats, board, rest)
                            : pawns != nullptr
                                ? write_rows(*pawns, board, rest)
                                : write_rows(std::get<KingPiece>(block.encoder), board, rest);
          *counts++ = static_cast<uint8_t>(count);
          length += count;
        }
        return length;
      });
}

// Writes any sum of sets, a group of positions at a time.
template <class AnyBoard, class Index>
class SumWriter {
 public:
  SumWriter(const BatchLayout& layout, const Outputs& out)
      : set_(layout.features), may_swap_(layout.side_to_move_first), out_(out) {
    for (const FeatureBlock& block : set_.blocks()) {
      const PairTable* table = pair_table_of(block);
      parts_.push_back(
          {&block.encoder, table, table != nullptr ? std::make_unique<PairLists>() : nullptr});
      if (table != nullptr)
        parts_.back().lists->for_narrow_rows = sizeof(Index) == sizeof(uint16_t);
      has_pawn_pairs_ = has_pawn_pairs_ || std::holds_alternative<PawnPairs>(block.encoder);
      has_tables_ = has_tables_ || table != nullptr;
    }
  }

  Totals write(RecordRefs records) {
    Gathered gathered;
    std::array<AnyBoard, kGroup> boards;
    for (size_t start = 0; start < records.size(); start += kGroup) {
      if (start % gathered.size() == 0) gather(records.subspan(start), gathered);
      const chess::Record* group = &gathered[start % gathered.size()];
      const size_t size = std::min(kGroup, records.size() - start);
      for (size_t k = 0; k < size; ++k) boards[k].load(group[k]);
      prepare_pairs(std::span(boards).first(size));
      for (size_t k = 0; k < size; ++k) write_position(group[k], boards[k], start + k);
    }
    return totals_;
  }

 private:
  struct Part {
    const FeatureBlock::Encoder* encoder;
    const PairTable* table;  // these two are null unless its pairs are looked up
    std::unique_ptr<PairLists> lists;
  };

  static const PairTable* pair_table_of(const FeatureBlock& block) {
    if (!AnyBoard::kWorksOutThreats && std::holds_alternative<FullThreats>(block.encoder))
      return &FullThreats::table();
    const auto* table = std::get_if<std::shared_ptr<const PairTable>>(&block.encoder);
    return table != nullptr ? table->get() : nullptr;
  }

  void prepare_pairs(std::span<AnyBoard> boards) {
    if (has_tables_ || (AnyBoard::kPairsPawnsAhead && has_pawn_pairs_)) {
      for (AnyBoard& board : boards) board.lay_out();
    }
    for (const Part& part : parts_) {
      if (part.table == nullptr) continue;
      if (part.table->kind() == PairTable::Kind::kPawnPairs)
        pair_pawns(boards, part.table->files_apart());
      list_pairs(*part.table, std::span<const AnyBoard>(boards), scratch_, *part.lists);
    }
    if (has_pawn_pairs_) pair_pawns(boards, PawnPairs::kFilesApart);
  }

  void write_position(const chess::Record& record, const AnyBoard& board, size_t number) {
    const int white = int{may_swap_} & int{record.black_to_move};
    const std::array sides = {white, 1 - white};
    Rows<Index> starts;
    std::array<uint8_t*, 2> counts_out;
    for (const int view : {0, 1}) {
      starts[view] = static_cast<Index*>(out_.indices[sides[view]]) + totals_[sides[view]];
      counts_out[view] = out_.counts[sides[view]] + number * parts_.size();
    }
    // A batch's memory is cold, and stores that overlap wait for it a line at a time.
    for (const Index* start : starts) {
      prefetch_ahead(start, 1024);
      prefetch_ahead(start, 1024 + 64);
    }
    Counts lengths{};
    for (const Part& part : parts_) {
      const Counts counts = write_part(part, board, number % kGroup,
                                       {starts[0] + lengths[0], starts[1] + lengths[1]});
      if (const int most = std::max(counts[0], counts[1]); most > kMaxTableWidth)
        refuse_crowded(record, most, std::min(kMaxTableWidth, set_.width()), set_);
      for (const int view : {0, 1}) {
        *counts_out[view]++ = static_cast<uint8_t>(counts[view]);
        lengths[view] += counts[view];
      }
    }
    if (const int most = std::max(lengths[0], lengths[1]); most > set_.width())
      refuse_crowded(record, most, set_.width(), set_);
    for (const int view : {0, 1}) totals_[sides[view]] += lengths[view];
    write_labels(record, board.size, out_, number);
  }

  static Counts write_part(const Part& part, const AnyBoard& board, size_t place_in_group,
                           const Rows<Index>& rows) {
    if (part.table != nullptr)
      return write_pairs(*part.table, board, *part.lists, place_in_group, rows);
    if (const auto* set = std::get_if<KingPiece>(part.encoder))
      return write_computed(*set, board, rows);
    if (const auto* set = std::get_if<PawnPairs>(part.encoder))
      return write_computed(*set, board, rows);
    if constexpr (AnyBoard::kWorksOutThreats) {
      if (const auto* set = std::get_if<FullThreats>(part.encoder))
        return write_computed(*set, board, rows);
    }
    return std::get<std::shared_ptr<const PieceTable>>(*part.encoder)->write(board, rows);
  }

  const FeatureSet& set_;
  const bool may_swap_;
  const Outputs out_;
  std::vector<Part> parts_;
  bool has_tables_ = false;      // of pairs
  bool has_pawn_pairs_ = false;  // the built-in ones
  Attackers scratch_;
  Totals totals_{};
};

// `ThreatsBoard` is for the sets with Full_Threats.
template <class AnyBoard, class ThreatsBoard = AnyBoard>
Totals write_batch(const BatchLayout& layout, RecordRefs records, const Outputs& out) {
  const std::span<const FeatureBlock> blocks = layout.features.blocks();
  if (layout.features.is_wide()) return SumWriter<AnyBoard, uint32_t>(layout, out).write(records);
  if (blocks.size() == 1 && std::holds_alternative<KingPiece>(blocks[0].encoder))
    return write_king_pieces<AnyBoard>(layout, records, out);
  if constexpr (ThreatsBoard::kWorksOutThreats) {
    const auto is_threats = [](const FeatureBlock& block) {
      return std::holds_alternative<FullThreats>(block.encoder);
    };
    if (std::ranges::any_of(blocks, is_threats)) {
      return layout.features.has_tables()
                 ? SumWriter<ThreatsBoard, uint16_t>(layout, out).write(records)
                 : write_built_in_sets<ThreatsBoard>(layout, records, out);
    }
  }
  return SumWriter<AnyBoard, uint16_t>(layout, out).write(records);
}

// These two exist on x86-64 only.
Totals write_batch_avx2(const BatchLayout& layout, RecordRefs records, const Outputs& out);
Totals write_batch_avx512(const BatchLayout& layout, RecordRefs records, const Outputs& out);

}  // namespace sparsefeed::features
