#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace sparsefeed::stream {

// Lets a stream in only if every open one could have its least working memory at the same time.
// It belongs to the control queue.
class Admission {
 public:
  // Gives its reservation back when it is destroyed.
  using Ticket = std::shared_ptr<const void>;

  explicit Admission(uint64_t budget) : budget_(budget) {}

  // Streams of one order share `window_bytes`. Throws an Error that gives the sums.
  Ticket admit(const std::string& order, uint64_t window_bytes, uint64_t batch_bytes);
  // For something that all with that key share, and that smaller batches would not shrink.
  Ticket admit_shared(const std::string& key, uint64_t bytes, std::string_view subject);

  uint64_t reserved() const { return reserved_; }

 private:
  struct Shared {
    uint64_t bytes = 0;
    size_t streams = 0;
  };

  Ticket reserve(const std::string& key, uint64_t shared_bytes, uint64_t own_bytes,
                 std::string_view subject, std::string_view advice);

  uint64_t budget_;
  uint64_t reserved_ = 0;
  std::map<std::string, Shared> orders_;
};

}  // namespace sparsefeed::stream
