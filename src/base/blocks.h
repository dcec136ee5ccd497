#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace sparsefeed {

// Freed blocks that are kept for reuse, in all. The kernel takes them back if memory runs short.
inline constexpr size_t kMostSpareBlockBytes = size_t{128} << 20;

// Memory with undefined contents. Having the kernel fault in and clear a large block costs more
// than filling it, so large ones are on huge pages and are reused. Thread-safe.
std::shared_ptr<void> allocate_block(size_t bytes);

// For the whole huge pages that lie within the range.
void advise_huge_pages(void* start, size_t bytes);

// Reserves room, and asks for huge pages under it. That saves most
// page faults, and most misses in the TLB when it is read out of order.
template <class T>
void reserve_on_huge_pages(std::vector<T>& items, size_t count) {
  items.reserve(count);
  advise_huge_pages(items.data(), items.capacity() * sizeof(T));
}

}  // namespace sparsefeed
