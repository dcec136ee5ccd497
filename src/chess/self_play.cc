#include "chess/self_play.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "base/random.h"
#include "chess/fen.h"
#include "chess/material.h"
#include "chess/moves.h"

namespace sparsefeed::chess {
namespace {

constexpr int kMateInOne = 31999;
constexpr int kOpeningPlies = 8;
constexpr int kOpeningNoise = 120;
constexpr int kNoise = 30;
constexpr int kLongestGame = 240;
constexpr int kWinningScore = 700;      // enough to be given a game that runs out of plies
constexpr int kResigningScore = -2500;  // given up after this many plies in a row below it:
constexpr int kResigningPlies = 8;

// 0 in the corners to 6 in the middle.
int centrality(Square square) {
  return std::min(file_of(square), 7 - file_of(square)) +
         std::min(rank_of(square), 7 - rank_of(square));
}

int placement(const Position& position, Color color) {
  const bool endgame = count(position.occupied() & ~position.pawns) <= 8;
  int score = 0;
  for (Bitboard rest = position.of(color); rest != 0;) {
    const Square square = pop_lowest(rest);
    const int advance = color == Color::kWhite ? rank_of(square) : 7 - rank_of(square);
    if (position.pawns & bit(square)) {
      score += endgame ? 4 * advance * advance : 3 * advance + 4 * centrality(square);
    } else if (position.kings & bit(square)) {
      score += (endgame ? 12 : -20) * centrality(square);
    } else {
      score += (position.straight & bit(square) ? 3 : 12) * centrality(square);
    }
  }
  return score;
}

// The most that the side to move wins by one capture and the recapture, if there is one.
int best_capture(const Position& position) {
  int best = 0;
  for (Bitboard attackers = position.us() & ~position.kings; attackers != 0;) {
    const Square from = pop_lowest(attackers);
    for (Bitboard victims = targets(position, from) & position.them(); victims != 0;) {
      const Square to = pop_lowest(victims);
      const int gain = kPieceValues[index(position.type_at(to))];
      if (gain <= best) continue;
      const bool defended = position.attacked_by(~position.side_to_move, to);
      best = std::max(best, gain - (defended ? kPieceValues[index(position.type_at(from))] : 0));
    }
  }
  for (Bitboard victims = king_attacks(position.king(position.side_to_move)) & position.them();
       victims != 0;) {
    const Square to = pop_lowest(victims);
    if (!position.attacked_by(~position.side_to_move, to)) {
      best = std::max(best, kPieceValues[index(position.type_at(to))]);
    }
  }
  return best;
}

int score_of(const Position& position, Move move) {
  Position after = position;
  after.play(move);
  if (after.in_check() && legal_moves(after).empty()) return kMateInOne;
  return placement(after, position.side_to_move) - placement(after, after.side_to_move) -
         material_balance(after) - best_capture(after);
}

void choose_move(Entry& entry, const std::vector<Move>& moves, Random& random) {
  const int noise = entry.ply < kOpeningPlies ? kOpeningNoise : kNoise;
  int best = std::numeric_limits<int>::min();
  for (const Move move : moves) {
    const int score = score_of(entry.position, move);
    const int liking = score + static_cast<int>(random.below(noise));
    if (liking > best) {
      best = liking;
      entry.move = move;
      entry.score = static_cast<int16_t>(score);
    }
  }
}

bool is_drawn(const Position& position) {
  const bool cannot_mate =
      (position.pawns | position.straight) == 0 && count(position.occupied()) <= 3;
  return cannot_mate || position.rule50 >= 100;
}

// Plays to the end, and returns the result for the side that would move next.
int play_out(std::vector<Entry>& game, Random& random) {
  Entry entry = parse_fen(kStartFen);
  for (int hopeless_plies = 0;; ++entry.ply) {
    const std::vector<Move> moves = legal_moves(entry.position);
    if (moves.empty()) return entry.position.in_check() ? -1 : 0;
    if (is_drawn(entry.position)) return 0;
    choose_move(entry, moves, random);
    hopeless_plies = -std::abs(entry.score) < kResigningScore ? hopeless_plies + 1 : 0;
    if (entry.ply == kLongestGame || hopeless_plies == kResigningPlies) {
      return (entry.score > kWinningScore) - (entry.score < -kWinningScore);
    }
    game.push_back(entry);
    entry.position.play(entry.move);
  }
}

}  // namespace

std::vector<Entry> play_game(uint64_t key) {
  Random random(key);
  std::vector<Entry> game;
  const int last_result = play_out(game, random);
  for (Entry& entry : game) {
    entry.result =
        static_cast<int8_t>((game.size() - entry.ply) % 2 == 0 ? last_result : -last_result);
  }
  return game;
}

}  // namespace sparsefeed::chess
