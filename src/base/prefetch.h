#pragma once

#include <cstddef>
#include <cstdint>

namespace sparsefeed {

// Asks for the memory that many bytes further on, which may lie past the end of the array.
inline void prefetch_ahead(const void* place, size_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(place) + bytes));
}

}  // namespace sparsefeed
