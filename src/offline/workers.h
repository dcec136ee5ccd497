// Work that runs side by side, and whose results are taken in order.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <utility>

namespace sparsefeed::offline {

// A pool of threads. Thread-safe.
class Workers {
 public:
  explicit Workers(size_t count);
  ~Workers();

  size_t count() const { return count_; }
  void post(std::function<void()> task);

 private:
  struct Pool;

  size_t count_;
  std::unique_ptr<Pool> pool_;
};

// Tasks whose results, or exceptions, come back in the order of `push`. Its end waits for them, so
// they may refer to whatever outlives it. Not thread-safe.
template <class Result>
class Pipeline {
 public:
  explicit Pipeline(Workers& workers) : workers_(workers) {}
  ~Pipeline() {
    for (const std::future<Result>& result : results_) result.wait();
  }

  template <class Task>
  void push(Task task) {
    const auto shared = std::make_shared<std::packaged_task<Result()>>(std::move(task));
    results_.push_back(shared->get_future());
    workers_.post([shared] { (*shared)(); });
  }

  size_t size() const { return results_.size(); }
  bool empty() const { return results_.empty(); }
  // One more than there are workers keeps them all busy while a result is being taken.
  bool full() const { return size() > workers_.count(); }
  bool ready() const {
    return results_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  Result pop() {
    std::future<Result> first = std::move(results_.front());
    results_.pop_front();
    return first.get();
  }

 private:
  Workers& workers_;
  std::deque<std::future<Result>> results_;
};

// Calls `take(i, work(i))` for each `i` below `count`: `work` on the workers, `take` here.
template <class Work, class Take>
void map_in_order(Workers& workers, size_t count, const Work& work, const Take& take) {
  Pipeline<decltype(work(count))> pipeline(workers);
  for (size_t pushed = 0, taken = 0; taken < count; ++taken) {
    for (; pushed < count && !pipeline.full(); ++pushed)
      pipeline.push([&work, pushed] { return work(pushed); });
    take(taken, pipeline.pop());
  }
}

}  // namespace sparsefeed::offline
