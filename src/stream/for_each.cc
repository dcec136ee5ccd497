#include "stream/for_each.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <vector>

namespace sparsefeed::stream {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::duration kTurn = std::chrono::milliseconds(10);

// Lanes take the files in order, each as it becomes free.
class Lanes {
 public:
  explicit Lanes(ForEach each)
      : each_(std::move(each)), lanes_(std::min(each_.lanes, each_.count)), end_(each_.count) {}

  size_t size() const { return lanes_.size(); }

  WorkState run(size_t number) {
    Lane& lane = lanes_[number];
    for (const Clock::time_point end = Clock::now() + kTurn; Clock::now() < end;) {
      if (!lane.file) lane.file = next_++;
      if (*lane.file >= end_) return give_up(*lane.file);
      try {
        const WorkState state = each_.work(*lane.file);
        if (state == WorkState::kWaiting) return state;
        if (state == WorkState::kUnfinished) continue;
      } catch (...) {
        lane.error = std::current_exception();
        stop_at(*lane.file);
        return give_up(*lane.file);
      }
      ++done_;
      lane.file.reset();
      if (next_ >= end_) return WorkState::kDone;
    }
    return WorkState::kUnfinished;
  }

  std::shared_ptr<const Product> finish() const {
    for (const Lane& lane : lanes_) {
      if (lane.error && lane.file == end_) std::rethrow_exception(lane.error);
    }
    return each_.finish();
  }

  Progress progress() const { return {each_.activity, done_, each_.count}; }

 private:
  struct Lane {
    std::optional<size_t> file;
    std::exception_ptr error;
  };

  WorkState give_up(size_t file) const {
    if (each_.give_up && file < each_.count) each_.give_up(file);
    return WorkState::kDone;
  }

  void stop_at(size_t file) {
    for (size_t end = end_; file < end && !end_.compare_exchange_weak(end, file);) {
    }
  }

  const ForEach each_;
  std::vector<Lane> lanes_;
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> end_;  // the first file that failed, or the count
  std::atomic<size_t> done_ = 0;
};

}  // namespace

Job job_for_each(ForEach each) {
  const auto lanes = std::make_shared<Lanes>(std::move(each));
  return {.parts = lanes->size(),
          .run_part = [lanes](size_t part) { return lanes->run(part); },
          .finish = [lanes] { return lanes->finish(); },
          .progress = [lanes] { return lanes->progress(); }};
}

}  // namespace sparsefeed::stream
