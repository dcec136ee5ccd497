// A daemon without ports, and a method that streams numbers.
#pragma once

#include <algorithm>
#include <filesystem>

#include "server/service/calls/stream_call.h"

namespace sparsefeed::test {

struct NumberWindow final : stream::Window {
  size_t bytes() const override { return 0; }
  uint64_t size() const override { return 1; }
};

struct NumberOrder final : stream::Order {
  using WindowType = NumberWindow;

  size_t bytes() const override { return 0; }
  const Outline& outline() const override { return shape; }
  stream::Job window_job(uint64_t /*window*/) const override {
    return stream::job_at_hand(std::make_shared<NumberWindow>());
  }

  Outline shape;
};

// Batch n is `size` bytes of the value n.
struct NumberEncoder final : stream::EncoderOf<NumberOrder> {
  explicit NumberEncoder(size_t bytes) : size(bytes) {}

  std::string key() const override { return std::to_string(size); }
  uint64_t batch_bytes(const NumberOrder& /*order*/, uint64_t /*items*/) const override {
    return size;
  }
  Arrays encode(const NumberOrder& /*order*/, std::span<const Items> items) const override {
    Array array = Array::of<uint8_t>({size});
    std::ranges::fill(array.bytes(), static_cast<uint8_t>(items.front().slice.window));
    return {{"n", array}};
  }

  size_t size;
};

// Without `batches` it is endless.
inline server::CallPlan numbers(std::optional<uint64_t> batches, size_t batch_bytes = 16) {
  const auto order = std::make_shared<NumberOrder>();
  order->shape.windows = batches;
  const auto open = [=] {
    return stream::Opening{.key = std::to_string(batches.value_or(0)),
                           .make_order_job = [=] { return stream::job_at_hand(order); }};
  };
  return {.spec = {.open = open,
                   .encoder = std::make_shared<NumberEncoder>(batch_bytes),
                   .reading = {.batching = {.batch_size = 1}}},
          .data = "numbers",
          .unit = "numbers"};
}

inline server::Setup open_setup() {
  server::Settings settings;
  settings.roots = {std::filesystem::temp_directory_path()};
  settings.insecure = true;
  settings.engine = {.workers = 2, .stall_time = std::chrono::milliseconds(30)};
  server::log::configure(server::log::Level::kError, server::log::Format::kText);
  return {settings, Roots::Symlinks::kConfined};
}

inline std::shared_ptr<server::Wire::Listener> make_call(
    server::Daemon& daemon, server::Wire& wire, const std::function<server::CallPlan()>& plan,
    std::unique_ptr<server::WireOffer> offer = nullptr) {
  return make_stream_call(
      wire, {daemon, 1, "a test"},
      [plan](const std::string& /*request*/, const server::Catalog& /*catalog*/) { return plan(); },
      std::move(offer));
}

}  // namespace sparsefeed::test
