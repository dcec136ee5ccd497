#pragma once

#include <future>
#include <memory>

#include "stream/engine.h"

namespace sparsefeed::test {

// A client of the engine that waits for each event.
class Reader {
 public:
  Reader(stream::Engine& engine, stream::Spec spec)
      : subscription_(engine.open(std::move(spec), [slot = slot_](stream::Event event) {
          std::promise(std::move(*slot)).set_value(std::move(event));
        })) {}

  stream::Event next() {
    *slot_ = {};
    std::future<stream::Event> event = slot_->get_future();
    subscription_->request_event();
    return event.get();
  }

  // Null at the end. It throws what the stream failed with.
  std::shared_ptr<const stream::Payload> next_batch() {
    for (;;) {
      const stream::Event event = next();
      if (const auto* batch = std::get_if<stream::event::Batch>(&event)) return batch->payload;
      if (const auto* ended = std::get_if<stream::event::Ended>(&event)) {
        if (ended->error) std::rethrow_exception(ended->error);
        return nullptr;
      }
    }
  }

 private:
  std::shared_ptr<std::promise<stream::Event>> slot_ =
      std::make_shared<std::promise<stream::Event>>();
  std::unique_ptr<stream::Engine::Subscription> subscription_;
};

inline stream::Engine::Status status_of(stream::Engine& engine) {
  const auto promise = std::make_shared<std::promise<stream::Engine::Status>>();
  auto status = promise->get_future();
  engine.status([promise](const stream::Engine::Status& now) { promise->set_value(now); });
  return status.get();
}

}  // namespace sparsefeed::test
