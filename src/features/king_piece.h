#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "features/board.h"
#include "features/index_table.h"

namespace sparsefeed::features {

// The sets with one feature per piece, in a bank chosen by the viewer's king: HalfKP, HalfKA,
// HalfKAv2, HalfKAv2_hm, Chess768, king buckets, and nearly every table that a user writes.
class KingPiece {
 public:
  static KingPiece half_kp(bool factorized);
  static KingPiece half_ka(bool factorized);
  static KingPiece half_ka_v2(bool factorized);
  static KingPiece half_ka_v2_hm_2025(bool factorized);
  static KingPiece half_ka_v2_hm_2026();

  // 64 bucket numbers, or 32 for the mirrored form. Throws for any other table.
  static KingPiece king_buckets(std::span<const uint32_t> table);
  static KingPiece chess768();

  // None unless the table follows the rule of Bank and Planes, wherever a piece can stand.
  static std::optional<KingPiece> fit(const IndexTable& table);

  int inputs() const { return inputs_; }
  int width() const { return !factorized_ ? 32 : without_kings_ ? 65 : 64; }

  // HalfKP^ has the only feature whose value is not 1. It sits in the middle of the row, between
  // the pieces and their factors, and its value is the number of those pieces.
  bool has_king_feature() const { return factorized_ && without_kings_; }

  int write(const auto& board, const Rows<uint16_t>& rows) const {
    write_view(board, chess::Color::kWhite, rows[0]);
    return write_view(board, chess::Color::kBlack, rows[1]);
  }

 private:
  // `bank_for(view, king)` is called for every king square.
  template <class BankFor>
  KingPiece(int inputs, Planes planes, bool factorized, const BankFor& bank_for);

  int write_view(const auto& board, chess::Color view, uint16_t* row) const {
    const Bank bank = banks_[index(view)][index(board.king(view))];
    int size = write_pieces(board, view, bank, planes_[index(view)], row);
    if (has_king_feature()) {
      row[size++] =
          static_cast<uint16_t>(unfactorized_inputs_ + (index(board.king(view)) ^ bank.mask));
    }
    if (factorized_) {
      const auto start = static_cast<uint16_t>(unfactorized_inputs_ + (without_kings_ ? 64 : 0));
      size += write_pieces(board, view, {start, bank.mask}, Planes(), row + size);
    }
    return size;
  }

  int write_pieces(const auto& board, chess::Color view, Bank bank, Planes planes,
                   uint16_t* row) const {
    board.number_pieces(view, bank, planes, row);
    if (!without_kings_) return board.size;
    // The last two pieces take the kings' places.
    const auto [first_king, second_king] = std::minmax(board.king_places[0], board.king_places[1]);
    row[second_king] = row[board.size - 1];
    row[first_king] = row[board.size - 2];
    return board.size - 2;
  }

  int unfactorized_inputs_;
  int inputs_;
  std::array<Planes, 2> planes_;  // by view
  bool factorized_;
  bool without_kings_ = false;
  std::array<std::array<Bank, 64>, 2> banks_;  // by view and real king square
};

}  // namespace sparsefeed::features
