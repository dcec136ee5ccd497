#include "base/random.h"

#include <gtest/gtest.h>

#include <array>
#include <map>
#include <set>

namespace sparsefeed {
namespace {

using Order = std::array<uint64_t, 4>;

// With 23 degrees of freedom, chi-square passes 60 once in 25,000 tries.
template <class MakeOrder>
void expect_all_orders_equally_likely(const MakeOrder& make_order) {
  constexpr int kEach = 500;
  std::map<Order, int> counts;
  for (int key = 0; key < 24 * kEach; ++key) ++counts[make_order(make_key(key))];
  ASSERT_EQ(counts.size(), 24);
  double chi_square = 0;
  for (const auto& [order, count] : counts)
    chi_square += 1.0 * (count - kEach) * (count - kEach) / kEach;
  EXPECT_LT(chi_square, 60);
}

TEST(Random, FollowsSplitMix64) {
  Random random(0);
  EXPECT_EQ(random.next(), 0xe220a8397b1dcdaf);
  EXPECT_EQ(random.next(), 0x6e789e6aa1b965f4);
}

TEST(Random, ShufflesEvenly) {
  expect_all_orders_equally_likely([](uint64_t key) {
    Order order = {0, 1, 2, 3};
    shuffle<uint64_t>(order, key);
    return order;
  });
}

TEST(Permutation, OrdersAShortListEvenly) {
  expect_all_orders_equally_likely([](uint64_t key) {
    const Permutation permutation(4, key);
    return Order{permutation[0], permutation[1], permutation[2], permutation[3]};
  });
}

TEST(Permutation, VisitsEveryIndexOnce) {
  for (const uint64_t size : {1, 2, 3, 255, 256, 257, 1024, 5000}) {
    const Permutation permutation(size, size);
    std::set<uint64_t> seen;
    for (uint64_t i = 0; i < size; ++i) seen.insert(permutation[i]);
    EXPECT_EQ(seen.size(), size);
    EXPECT_EQ(*seen.rbegin(), size - 1);
  }
}

}  // namespace
}  // namespace sparsefeed
