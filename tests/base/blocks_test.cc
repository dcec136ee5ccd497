#include "base/blocks.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <span>

namespace sparsefeed {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

TEST(Blocks, AFreedLargeBlockIsReusedForASimilarSize) {
  keep_spare_blocks(128 * kMebibyte);
  const void* const first = allocate_block(40 * kMebibyte).get();
  EXPECT_NE(allocate_block(20 * kMebibyte).get(), first);
  EXPECT_NE(allocate_block(44 * kMebibyte).get(), first);
  EXPECT_EQ(allocate_block(34 * kMebibyte).get(), first);
}

TEST(Blocks, BlocksInUseKeepTheirContents) {
  constexpr size_t kBytes = 3 * kMebibyte + 1;
  const auto filled = [](char letter) {
    auto block = allocate_block(kBytes);
    std::fill_n(static_cast<char*>(block.get()), kBytes, letter);
    return block;
  };
  filled('a');
  const auto kept = filled('b');
  filled('c');
  EXPECT_EQ(std::ranges::count(std::span(static_cast<char*>(kept.get()), kBytes), 'b'), kBytes);
}

TEST(Blocks, AVectorGrowsIntoALargeBlockAndGivesItBack) {
  struct alignas(32) Item {
    size_t number;
  };
  constexpr size_t kCount = 16 * kMebibyte / sizeof(Item);
  keep_spare_blocks(128 * kMebibyte);
  const Item* start = nullptr;
  {
    BlockVector<Item> items;
    for (size_t i = 0; i < kCount; ++i) {
      items.push_back({i});
      ASSERT_EQ(reinterpret_cast<uintptr_t>(items.data()) % alignof(Item), 0);
    }
    for (size_t i = 0; i < kCount; ++i) ASSERT_EQ(items[i].number, i);
    EXPECT_GT(memory_of(items), 16 * kMebibyte);
    start = items.data();
  }
  EXPECT_EQ(BlockVector<Item>(kCount).data(), start);
}

}  // namespace
}  // namespace sparsefeed
