#include "stream/admission.h"

#include <algorithm>

#include "base/error.h"

namespace sparsefeed::stream {

Admission::Ticket Admission::admit(const std::string& order, uint64_t window_bytes,
                                   uint64_t batch_bytes) {
  return reserve(order, window_bytes, batch_bytes, "this stream",
                 "use smaller batches or windows, ");
}

Admission::Ticket Admission::admit_shared(const std::string& key, uint64_t bytes,
                                          std::string_view subject) {
  return reserve(key, bytes, 0, subject, "");
}

Admission::Ticket Admission::reserve(const std::string& key, uint64_t shared_bytes,
                                     uint64_t own_bytes, std::string_view subject,
                                     std::string_view advice) {
  const auto known = orders_.find(key);
  const uint64_t already = known == orders_.end() ? 0 : known->second.bytes;
  const uint64_t more = own_bytes + (std::max(shared_bytes, already) - already);
  if (reserved_ + more > budget_) {
    const auto mebibytes = [](uint64_t bytes) { return (bytes + (1 << 20) - 1) >> 20; };
    fail(ErrorKind::kLimit,
         "{} needs {} MiB of the server's memory budget of {} MiB, and open streams have "
         "reserved {} MiB; close some, {}or raise --memory",
         subject, mebibytes(more), mebibytes(budget_), mebibytes(reserved_), advice);
  }
  reserved_ += more;
  const auto shared = orders_.try_emplace(key).first;
  shared->second = {std::max(shared_bytes, already), shared->second.streams + 1};
  return {this, [this, shared, own_bytes](const void*) {
            reserved_ -= own_bytes;
            if (--shared->second.streams > 0) return;
            reserved_ -= shared->second.bytes;
            orders_.erase(shared);
          }};
}

}  // namespace sparsefeed::stream
