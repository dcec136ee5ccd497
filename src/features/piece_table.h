#pragma once

#include <vector>

#include "features/board.h"
#include "features/index_table.h"

namespace sparsefeed::features {

// Any set with at most one feature per piece. KingPiece is faster, for the tables that it fits.
class PieceTable {
 public:
  explicit PieceTable(const IndexTable& table);

  size_t bytes() const { return indices_.size() * sizeof(int32_t); }

  template <class Index>
  Counts write(const auto& board, const Rows<Index>& rows) const {
    const std::array<uint16_t, 32> places = board.pieces_and_squares();
    const int32_t* white = bank(chess::Color::kWhite, board.king(chess::Color::kWhite));
    const int32_t* black = bank(chess::Color::kBlack, board.king(chess::Color::kBlack));
    Counts counts{};
    for (int i = 0; i < board.size; ++i) {
      const std::array indices = {white[places[i]], black[places[i]]};
      for (const int view : {0, 1}) {
        rows[view][counts[view]] = static_cast<Index>(indices[view]);
        counts[view] += int{indices[view] != kNoFeature};
      }
    }
    return counts;
  }

 private:
  const int32_t* bank(chess::Color view, chess::Square king) const {
    return &indices_[size_t{kPieces} * 64 * (64 * index(view) + index(king))];
  }

  std::vector<int32_t> indices_;  // by view, king, kernel piece and square
};

}  // namespace sparsefeed::features
