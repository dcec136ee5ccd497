#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace sparsefeed::stream {

// What a job makes and the cache holds. Immutable once made.
class Product {
 public:
  virtual ~Product() = default;

  virtual size_t bytes() const = 0;

  // Whether to keep it when no stream wants it, for as long as nothing else needs the room.
  virtual bool lasting() const { return false; }
};

// Work for the pool: parts that run side by side in any order, then `finish`. Either may throw.
struct Job {
  size_t parts = 0;
  std::function<void(size_t part)> run_part;
  std::function<std::shared_ptr<const Product>()> finish;
  bool needs_worker = true;
};

// Waking a worker would cost more than the job.
inline Job job_at_hand(std::shared_ptr<const Product> product) {
  return {.finish = [product = std::move(product)] { return product; }, .needs_worker = false};
}

}  // namespace sparsefeed::stream
