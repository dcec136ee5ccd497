#include "base/buffer_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <span>

namespace sparsefeed {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

TEST(BufferPool, AFreedLargeBufferIsReusedForASimilarSize) {
  keep_spare_buffers(128 * kMebibyte);
  const void* const first = allocate_buffer(40 * kMebibyte).get();
  EXPECT_NE(allocate_buffer(20 * kMebibyte).get(), first);
  EXPECT_NE(allocate_buffer(44 * kMebibyte).get(), first);
  EXPECT_EQ(allocate_buffer(34 * kMebibyte).get(), first);
}

TEST(BufferPool, BuffersInUseKeepTheirContents) {
  constexpr size_t kBytes = 3 * kMebibyte + 1;
  const auto filled = [](char letter) {
    auto buffer = allocate_buffer(kBytes);
    std::fill_n(static_cast<char*>(buffer.get()), kBytes, letter);
    return buffer;
  };
  filled('a');
  const auto kept = filled('b');
  filled('c');
  EXPECT_EQ(std::ranges::count(std::span(static_cast<char*>(kept.get()), kBytes), 'b'), kBytes);
}

TEST(BufferPool, AVectorGrowsIntoALargeBufferAndGivesItBack) {
  struct alignas(32) Item {
    size_t number;
  };
  constexpr size_t kCount = 16 * kMebibyte / sizeof(Item);
  keep_spare_buffers(128 * kMebibyte);
  const Item* start = nullptr;
  {
    PooledVector<Item> items;
    for (size_t i = 0; i < kCount; ++i) {
      items.push_back({i});
      ASSERT_EQ(reinterpret_cast<uintptr_t>(items.data()) % alignof(Item), 0);
    }
    for (size_t i = 0; i < kCount; ++i) ASSERT_EQ(items[i].number, i);
    EXPECT_GT(memory_of(items), 16 * kMebibyte);
    start = items.data();
  }
  EXPECT_EQ(PooledVector<Item>(kCount).data(), start);
}

}  // namespace
}  // namespace sparsefeed
