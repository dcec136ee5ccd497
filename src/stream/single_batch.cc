#include "stream/single_batch.h"

#include "stream/for_each.h"

namespace sparsefeed::stream {
namespace {

struct OneItem final : Window {
  size_t bytes() const override { return 0; }
  uint64_t size() const override { return 1; }
};

struct CallOrder final : Order {
  using WindowType = OneItem;

  explicit CallOrder(SingleBatch prepared) : call(std::move(prepared)) {}

  size_t bytes() const override { return 0; }
  const Outline& outline() const override { return one_window; }
  Job window_job(uint64_t /*window*/) const override {
    return job_at_hand(std::make_shared<OneItem>());
  }

  SingleBatch call;
  Outline one_window{.windows = 1};
};

struct CallEncoder final : EncoderOf<CallOrder> {
  std::string key() const override { return ""; }
  uint64_t batch_bytes(const CallOrder& order, uint64_t /*items*/) const override {
    return order.call.bytes;
  }
  Arrays encode(const CallOrder& order, std::span<const Items> /*items*/) const override {
    return order.call.build();
  }
};

}  // namespace

Spec single_batch(std::function<SingleBatch()> prepare, size_t files,
                  std::function<void(size_t file)> look_at) {
  const ForEach each{
      .activity = "opening the files",
      .count = files,
      .lanes = 1,
      .work =
          [look_at = std::move(look_at)](size_t file) {
            look_at(file);
            return WorkState::kDone;
          },
      .finish = [prepare = std::move(prepare)] { return std::make_shared<CallOrder>(prepare()); }};
  const auto open = [each] {
    return Opening{.make_order_job = [each] { return job_for_each(each); }};
  };
  return {.open = open,
          .encoder = std::make_shared<CallEncoder>(),
          .reading = {.batching = {.batch_size = 1}},
          .shared = false};
}

}  // namespace sparsefeed::stream
