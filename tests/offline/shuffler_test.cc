#include "offline/export/shuffler.h"

#include <gtest/gtest.h>

#include <map>

#include "support/files.h"

namespace sparsefeed::offline {
namespace {

TEST(Shuffler, EveryOrderIsAsLikelyWithPilesOfUnequalSize) {
  constexpr int kOrders = 120;
  constexpr int kEach = 50;
  const test::TempFolder folder;
  std::map<std::vector<int>, int> seen;
  for (int key = 0; key < kOrders * kEach; ++key) {
    OutputFile spool(folder.path() / std::to_string(key));
    Shuffler::State state;
    Shuffler shuffler(spool, 2 * sizeof(chess::Record), key, state);
    using Pile = chess::Records;
    for (Pile pile : {Pile{{.ply = 0}, {.ply = 1}}, Pile{{.ply = 2}, {.ply = 3}}, Pile{{.ply = 4}}})
      shuffler.add_pile(pile);
    std::vector<int> order;
    while (shuffler.left() > 0) {
      for (const chess::Record& record : shuffler.deal()()) order.push_back(record.ply);
      shuffler.discard_dealt();
    }
    ++seen[order];
  }
  ASSERT_EQ(seen.size(), kOrders);
  double chi_square = 0;
  for (const auto& [order, count] : seen)
    chi_square += (count - kEach) * (count - kEach) * 1.0 / kEach;
  EXPECT_LT(chi_square, 180);  // four standard deviations above its mean
}

}  // namespace
}  // namespace sparsefeed::offline
