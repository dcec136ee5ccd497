#pragma once

#include "chess/attacks.h"
#include "features/board.h"

namespace sparsefeed::features {

// Full_Threats: a feature for each piece that attacks or defends another.
class Threats {
 public:
  // An index is the sum of an entry of each. A piece is 2 * type + enemy.
  struct Tables {
    Tables();

    // By 10 * attacker + target.
    alignas(64) std::array<uint16_t, 128> starts{};
    // Numbers the empty-board attacks of own pawn, enemy pawn, knight, bishop, rook and queen, by
    // their two squares.
    std::array<uint16_t, size_t{6} * 64 * 64> moves{};
  };

  static constexpr int inputs() { return 2 * kInputsPerColor; }
  static constexpr int width() { return 128; }

  const Tables& tables() const { return *tables_; }

  // Lists the pairs first and numbers them afterwards, in one loop for the whole position: short
  // loops per attacker would each cost a mispredicted branch.
  int write(const Board& board, const Rows& rows) const {
    std::array<uint8_t, 64> piece_on;  // 2 * type + colour
    std::array<chess::Bitboard, 6> of_type{};
    for (int i = 0; i < board.size; ++i) {
      piece_on[board.squares[i]] = static_cast<uint8_t>(2 * board.types[i] + board.black[i]);
      of_type[board.types[i]] |= chess::Bitboard{1} << board.squares[i];
    }
    Pairs pairs;
    list_pairs(board, of_type, piece_on, pairs);

    for (const chess::Color view : {chess::Color::kWhite, chess::Color::kBlack}) {
      const int mask = upright_and_mirrored(view, board.king(view));
      uint16_t* row = rows[index(view)];
      for (int i = 0; i < pairs.size; ++i) {
        const int from = pairs.from[i];
        const int to = pairs.to[i];
        // Pieces of one type attack each other; the one on the higher square as seen counts.
        const bool turned = (piece_on[from] ^ piece_on[to]) < 2 && (from ^ mask) < (to ^ mask);
        const int swap = (from ^ to) & -int{turned};
        const int attacker = piece_on[from ^ swap] ^ index(view);
        const int target = piece_on[to ^ swap] ^ index(view);
        const int kind = attacker < 2 ? attacker : attacker / 2 + 1;
        row[i] = static_cast<uint16_t>(
            tables_->starts[10 * attacker + target] +
            tables_->moves[kind << 12 | (from ^ swap ^ mask) << 6 | (to ^ swap ^ mask)]);
      }
    }
    return pairs.size;
  }

 private:
  static constexpr int kInputsPerColor = 29904;

  struct Pairs {
    // Writes four at a time whether they exist or not, which mostly saves the loop.
    void add(chess::Square attacker, chess::Bitboard targets) {
      const int end = size + chess::count(targets);
      std::memset(&from[size], index(attacker), 8);
      do {
        for (int i = 0; i < 4; ++i) to[size++] = static_cast<uint8_t>(chess::pop_lowest(targets));
      } while (size < end);
      size = end;
    }

    // Thirty pieces attack eight each at most.
    std::array<uint8_t, kRowSlack> from;
    std::array<uint8_t, kRowSlack> to;
    int size = 0;
  };

  static void list_pairs(const Board& board, const std::array<chess::Bitboard, 6>& of_type,
                         const std::array<uint8_t, 64>& piece_on, Pairs& pairs) {
    const auto [pawns, knights, bishops, rooks, queens, kings] = of_type;
    std::array<chess::Bitboard, 64> targets_from;
    chess::Bitboard active = 0;
    // A pair of one type is listed once: `attackers` holds only the pieces still to come.
    const auto add_all = [&](chess::Bitboard attackers, chess::Bitboard targets, auto attacks) {
      while (attackers != 0) {
        const chess::Square from = chess::pop_lowest(attackers);
        targets_from[index(from)] = attacks(from) & targets & ~attackers;
        active |= bit(from) & chess::all_if(targets_from[index(from)]);
      }
    };
    const auto diagonal = [&](chess::Square from) { return bishop_attacks(from, board.occupied); };
    const auto straight = [&](chess::Square from) { return rook_attacks(from, board.occupied); };
    const chess::Bitboard minor_targets = pawns | knights | bishops | rooks;
    const chess::Bitboard pawn_targets = knights | rooks;
    add_all(pawns & chess::beside(pawn_targets << 8 | pawn_targets >> 8), pawn_targets,
            [&](chess::Square from) {
              return pawn_attacks(static_cast<chess::Color>(piece_on[index(from)]), bit(from));
            });
    add_all(knights, minor_targets | queens, chess::knight_attacks);
    add_all(bishops, minor_targets, diagonal);
    add_all(rooks, minor_targets, straight);
    add_all(queens, minor_targets | queens,
            [&](chess::Square from) { return diagonal(from) | straight(from); });
    while (active != 0) {
      const chess::Square from = chess::pop_lowest(active);
      pairs.add(from, targets_from[index(from)]);
    }
  }

  static const Tables& shared_tables();

  const Tables* tables_ = &shared_tables();
};

}  // namespace sparsefeed::features
