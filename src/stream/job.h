#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "base/progress.h"
#include "base/work_state.h"

namespace sparsefeed::stream {

// What a job makes and the cache holds. Immutable once made.
class Product {
 public:
  // How long the cache keeps a product that no stream wants.
  enum class Retention : uint8_t {
    kNone,          // it holds something that others could use, such as room in the disk cache
    kBetweenCalls,  // the same, but it is an order that would have to be asked of a service again
    kUntilPassed,   // for a slower stream
    kBrief,         // for a stream that is about to open
    kLasting,       // for as long as nothing else needs the memory
  };

  virtual ~Product() = default;

  virtual size_t bytes() const = 0;
  virtual Retention retention() const { return Retention::kBrief; }
};

// Work for the pool: parts that run side by side in any order, then `finish`. Either may throw.
// Each call must be short, for only between calls do other streams get their turn, and is a job
// given up. So a long part returns early, and is called again until it is done.
struct Job {
  size_t parts = 0;
  std::function<WorkState(size_t part)> run_part;
  std::function<std::shared_ptr<const Product>()> finish;
  bool needs_worker = true;
  // Optional. It is called from the control queue while parts run.
  std::function<Progress()> progress;
};

// Waking a worker would cost more than the job.
inline Job job_at_hand(std::shared_ptr<const Product> product) {
  return {.finish = [product = std::move(product)] { return product; }, .needs_worker = false};
}

}  // namespace sparsefeed::stream
