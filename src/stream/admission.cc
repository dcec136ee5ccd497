#include "stream/admission.h"

#include <algorithm>

#include "base/error.h"

namespace sparsefeed::stream {

Admission::Ticket Admission::admit(const std::string& order, uint64_t window_bytes,
                                   uint64_t batch_bytes) {
  const auto known = orders_.find(order);
  const uint64_t already = known == orders_.end() ? 0 : known->second.bytes;
  const uint64_t more = batch_bytes + (std::max(window_bytes, already) - already);
  if (reserved_ + more > budget_) {
    const auto mebibytes = [](uint64_t bytes) { return (bytes + (1 << 20) - 1) >> 20; };
    fail(ErrorKind::kLimit,
         "this stream needs {} MiB of the server's memory budget of {} MiB, and open streams have "
         "reserved {} MiB; close some, use smaller batches or windows, or raise --memory",
         mebibytes(more), mebibytes(budget_), mebibytes(reserved_));
  }
  reserved_ += more;
  const auto shared = orders_.try_emplace(order).first;
  shared->second = {std::max(window_bytes, already), shared->second.streams + 1};
  return {this, [this, shared, batch_bytes](const void*) {
            reserved_ -= batch_bytes;
            if (--shared->second.streams > 0) return;
            reserved_ -= shared->second.bytes;
            orders_.erase(shared);
          }};
}

}  // namespace sparsefeed::stream
