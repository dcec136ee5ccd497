#include "chess/self_play.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "chess/fen.h"
#include "chess/moves.h"
#include "support/games.h"

namespace sparsefeed::chess {
namespace {

TEST(SelfPlay, AGameIsLegalAndDependsOnItsKeyAlone) {
  const std::vector<Entry> game = play_game(7);
  EXPECT_EQ(game, play_game(7));
  EXPECT_NE(game, play_game(8));
  Position position = parse_fen(kStartFen).position;
  for (const Entry& entry : game) {
    ASSERT_EQ(entry.position, position);
    ASSERT_EQ(std::ranges::count(legal_moves(position), entry.move), 1);
    position.play(entry.move);
  }
}

TEST(SelfPlay, AllResultsOccurAndScoresForetellThem) {
  std::map<int, int> results;
  int foretold = 0;
  int belied = 0;
  for (uint64_t key = 0; key < 60; ++key) {
    const std::vector<Entry> game = play_game(key);
    ++results[game.front().result];
    for (const Entry& entry : game) {
      foretold += entry.score * entry.result > 500 ? 1 : 0;
      belied += entry.score * entry.result < -500 ? 1 : 0;
    }
  }
  EXPECT_EQ(results.size(), 3);
  EXPECT_GT(foretold, 5 * belied);
}

}  // namespace
}  // namespace sparsefeed::chess
