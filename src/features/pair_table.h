#pragma once

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "chess/bitboard.h"
#include "features/board.h"
#include "features/index_table.h"

namespace sparsefeed::features {

// A kernel piece, its square, and the square of another piece, in 16 bits.
constexpr int make_pair_code(int piece, int from, int to) { return piece << 12 | from << 6 | to; }

// The codes of the pairs in one position that may have a feature. Attacks are in the order of their
// squares, and pairs of pawns in that of PawnsByFile. Kernels may differ in how many they list that
// have no feature.
using PairCodes = std::span<const uint16_t>;

// A set with a feature for pairs of pieces: those of which one attacks the other, or any two pawns.
class PairTable {
 public:
  enum class Kind : uint8_t { kAttacks, kPawnPairs };

  // A table's pieces, and the half of the board that the viewer's king is on.
  struct Question {
    int view, half, piece, from, target, to;
  };
  using IndexOf = std::function<int32_t(const Question&)>;

  // `index_of` is asked about every pair that an empty board allows.
  PairTable(Kind kind, int inputs, const IndexOf& index_of);
  PairTable(Kind kind, const IndexTable& table);

  static size_t bytes_for(Kind kind, int inputs);
  size_t bytes() const { return 2 * narrow_.size() + 4 * wide_.size(); }

  Kind kind() const { return kind_; }

  // These say where a feature can be at all: the second squares for a kernel piece on a square; for
  // two types, every square or none; and the most files between the two squares.
  chess::Bitboard reach(int piece, int from) const { return reach_[piece][from]; }
  const std::array<chess::Bitboard, 8>& attackers_of(int target_type) const {
    return attackers_of_[target_type];
  }
  int files_apart() const { return files_apart_; }

  // A pair's place is stride() * its code + the kernel piece on its second square. So the table is
  // sparse, which spares numbering the squares. A place has a column for each view and half, side
  // by side, so that both rows cost one miss in the cache.
  static constexpr size_t kColumns = 4;
  uint32_t stride() const { return stride_; }
  static constexpr int column_of(chess::Color view, chess::Square king) {
    return 2 * index(view) + file_of(king) / 4;
  }

  // Null if the indices need more than 16 bits. Its largest value means no feature.
  const uint16_t* narrow_entries() const { return narrow_.empty() ? nullptr : narrow_.data(); }

  template <class Index>
  Counts write(const auto& board, PairCodes codes, const Rows<Index>& rows) const {
    if constexpr (sizeof(Index) > sizeof(uint16_t)) {
      if (narrow_.empty()) return look_up(wide_.data(), board, codes, rows);
    }
    return look_up(narrow_.data(), board, codes, rows);
  }

 private:
  template <class Entry, class Index>
  Counts look_up(const Entry* entries, const auto& board, PairCodes codes, Rows<Index> rows) const {
    using enum chess::Color;
    constexpr Entry kNone = std::numeric_limits<Entry>::max();
    const Entry* white = entries + column_of(kWhite, board.king(kWhite));
    const Entry* black = entries + column_of(kBlack, board.king(kBlack));
    const auto& piece_on = board.piece_on();
    const size_t stride = stride_;
    size_t white_count = 0;
    size_t black_count = 0;
    for (const uint16_t code : codes) {
      const size_t place = stride * code + piece_on[code % 64];
      const Entry for_white = white[kColumns * place];
      const Entry for_black = black[kColumns * place];
      rows[0][white_count] = for_white;
      rows[1][black_count] = for_black;
      white_count += size_t{for_white < kNone};
      black_count += size_t{for_black < kNone};
    }
    return {static_cast<int>(white_count), static_cast<int>(black_count)};
  }

  void fill(int piece, int from, int to, const IndexOf& index_of);
  void put(const Question& asked, int32_t index);

  Kind kind_;
  uint32_t stride_;
  int files_apart_ = 0;
  std::array<std::array<chess::Bitboard, 64>, kPieces> reach_{};
  std::array<std::array<chess::Bitboard, 8>, 6> attackers_of_{};
  // One of these is empty.
  std::vector<uint16_t> narrow_;
  std::vector<uint32_t> wide_;
};

}  // namespace sparsefeed::features
