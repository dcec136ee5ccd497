#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace sparsefeed {

// Freed buffers on huge pages are kept for reuse up to this size in all, which starts at 32 MiB.
// The kernel takes them back if memory runs short. An eighth as much of other large buffers is
// kept.
void keep_spare_buffers(size_t bytes);

// Memory with undefined contents. Having the kernel fault in and clear a large buffer costs more
// than filling it, so large ones are on huge pages and are reused. Thread-safe.
std::shared_ptr<void> allocate_buffer(size_t bytes);

namespace detail {

// The buffers of a PooledVector, which are aligned to a cache line.
void* borrow(size_t bytes);
void give_back(void* start, size_t bytes);
size_t borrowed_bytes(const void* start, size_t bytes);

}  // namespace detail

// NOLINTBEGIN(bugprone-sizeof-expression, bugprone-multi-level-*): T may be a pointer
template <class T>
struct PoolAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name

  PoolAllocator() = default;
  template <class Other>
  explicit PoolAllocator(const PoolAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(detail::borrow(count * sizeof(T))); }
  void deallocate(T* items, size_t count) { detail::give_back(items, count * sizeof(T)); }

  bool operator==(const PoolAllocator&) const = default;
};

template <class T>
using PooledVector = std::vector<T, PoolAllocator<T>>;  // a vector on such memory

// The size of a vector's buffer, all of which may be resident: on a huge page, or from earlier use.
template <class T>
size_t memory_of(const PooledVector<T>& items) {
  return detail::borrowed_bytes(items.data(), items.capacity() * sizeof(T));
}  // NOLINTEND(bugprone-sizeof-expression, bugprone-multi-level-*)

}  // namespace sparsefeed
