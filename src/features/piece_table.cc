#include "features/piece_table.h"

namespace sparsefeed::features {

PieceTable::PieceTable(const IndexTable& table) : indices_(IndexTable::kPieceEntries) {
  for (size_t row = 0; row < indices_.size() / 64; ++row) {
    const size_t piece = row % kPieces;
    std::ranges::copy(table.entries.subspan(64 * row, 64),
                      &indices_[64 * (row - piece + kernel_piece(static_cast<int>(piece)))]);
  }
}

}  // namespace sparsefeed::features
