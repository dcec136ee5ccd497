// How a request comes to an order: by steps, each a job, whose products other streams can share.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "stream/identity.h"
#include "stream/job.h"

namespace sparsefeed::stream {

// A request once its files are known.
struct Opening {
  std::string key;  // streams with one key share their order and its windows
  Identity identity;
  std::vector<std::string> warnings;
  std::function<Job()> make_order_job;  // its product is an Order
};

struct Step;

using NextStep = std::variant<Step, Opening>;

// Its two functions are called from the control queue, so they must be quick and touch no file.
struct Step {
  // Steps with one key share their job and its product. Empty if it is the stream's own.
  std::string key;
  // The memory that the job needs, where that is much. A stream is refused if it cannot have it.
  uint64_t bytes = 0;
  std::function<Job()> make_job;
  std::function<NextStep(std::shared_ptr<const Product>)> then;
};

// What comes after a step whose product is a T.
template <class T>
using Then = std::function<NextStep(std::shared_ptr<const T>)>;

template <class T>
Step step(std::string key, std::function<Job()> make_job, Then<T> then, uint64_t bytes = 0) {
  return {std::move(key), bytes, std::move(make_job),
          [then = std::move(then)](const std::shared_ptr<const Product>& product) {
            return then(std::static_pointer_cast<const T>(product));
          }};
}

// A step of the stream's own that is one short task, without I/O, for a worker.
template <class T>
Step own_step(std::function<std::shared_ptr<const T>()> make, Then<T> then) {
  return step<T>("", [make = std::move(make)] { return Job{.finish = make}; }, std::move(then));
}

// One value for each file, as a product that is worth keeping.
template <class T>
struct PerFile final : Product {
  explicit PerFile(size_t files) : values(files) {}

  size_t bytes() const override { return values.size() * sizeof(T); }
  Retention retention() const override { return Retention::kLasting; }

  std::vector<T> values;
};

}  // namespace sparsefeed::stream
