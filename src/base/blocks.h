#pragma once

#include <cstddef>
#include <memory>

namespace sparsefeed {

// Freed blocks that are kept for reuse, in all. The kernel takes them back if memory runs short.
inline constexpr size_t kMostSpareBlockBytes = size_t{128} << 20;

// Memory with undefined contents. Having the kernel fault in and clear a large block costs more
// than filling it, so large ones are on huge pages and are reused. Thread-safe.
std::shared_ptr<void> allocate_block(size_t bytes);

}  // namespace sparsefeed
