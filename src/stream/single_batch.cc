#include "stream/single_batch.h"

#include <atomic>

namespace sparsefeed::stream {
namespace {

struct OneItem final : Window {
  size_t bytes() const override { return 0; }
  uint64_t size() const override { return 1; }
};

struct CallOrder final : Order {
  explicit CallOrder(SingleBatch prepared) : call(std::move(prepared)) {}

  size_t bytes() const override { return 0; }
  const Outline& outline() const override { return one_window; }
  Job window_job(uint64_t /*window*/) const override {
    return job_at_hand(std::make_shared<OneItem>());
  }

  SingleBatch call;
  Outline one_window{.windows = 1};
};

struct CallEncoder final : Encoder {
  std::string key() const override { return ""; }
  uint64_t batch_bytes(const Order& order, uint64_t /*items*/) const override {
    return static_cast<const CallOrder&>(order).call.bytes;
  }
  Arrays encode(const Order& order, std::span<const SliceContents> /*slices*/) const override {
    return static_cast<const CallOrder&>(order).call.build();
  }
};

}  // namespace

Spec single_batch(std::function<SingleBatch()> prepare) {
  static std::atomic<uint64_t> calls = 0;
  const auto open = [prepare = std::move(prepare)] {
    Job job = job_at_hand(std::make_shared<CallOrder>(prepare()));
    return Opening{.key = fmt::format("call {}", calls++), .make_order_job = [job] { return job; }};
  };
  return {.open = open,
          .encoder = std::make_shared<CallEncoder>(),
          .reading = {.batching = {.batch_size = 1}},
          .shared = false};
}

}  // namespace sparsefeed::stream
