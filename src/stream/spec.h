// What a stream is asked for with, and what it gives.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/progress.h"
#include "stream/batch_planner.h"
#include "stream/encoder.h"
#include "stream/opening.h"
#include "stream/order.h"

namespace sparsefeed::stream {

enum class OnDamage { kWarn, kError };

// How a stream is read, whatever it holds.
struct Reading {
  Batching batching;
  OnDamage on_damage = OnDamage::kWarn;
  Cursor start;
  // These two let a client take a stream piece by piece from several servers.
  std::optional<uint64_t> batch_limit;
  bool hold_window = false;  // make the start's window, give its size and no batch, and stay open
  // The key from an earlier Opened, in place of opening the files. Fails with kForgotten.
  std::string order_key;
};

struct Spec;

// Something that takes time and memory to make, and that a stream needs for as long as it is open,
// such as the tables of its features. Streams with one key share it.
struct Prerequisite {
  std::string key;
  std::string subject;                                   // for a refusal, such as "the feature set"
  uint64_t bytes = 0;                                    // at most
  uint64_t scratch_bytes = 0;                            // besides, while it is made
  std::function<std::shared_ptr<const Product>()> make;  // on a worker
  std::function<Spec(const Product&)> then;              // from the control queue
};

struct Spec {
  std::function<NextStep()> open;  // called once at most, from the control queue
  std::shared_ptr<const Encoder> encoder;
  Reading reading;
  bool shared = true;  // false if no other stream can have its key, so nothing is worth keeping
  bool shared_batches = true;  // false if only its order and windows are of use to others
  // With this, only `reading` counts, until the prerequisite gives the spec that takes its place.
  std::optional<Prerequisite> prerequisite;
};

struct Payload final : Product {
  explicit Payload(Arrays contents, Retention kept = Retention::kBrief)
      : arrays(std::move(contents)), kept_for(kept) {}

  size_t bytes() const override {
    size_t total = 0;
    for (const NamedArray& named : arrays) total += named.array.bytes().size();
    return total;
  }
  Retention retention() const override { return kept_for; }

  Arrays arrays;
  Retention kept_for;
};

// A stream gives Opened before its batches and Ended last, unless it fails to open.
namespace event {

struct Opened {
  Identity identity;
  Order::Outline outline;
  std::string key;  // of the order
};

// About once a second, before Opened, while opening takes long.
struct Progressed {
  Progress progress;
};

struct WindowReady {
  uint64_t size = 0;
};

struct Warning {
  std::string message;
  std::optional<Damage> damage;
};

struct Batch {
  std::shared_ptr<const Payload> payload;  // it counts against the budget until it is let go
  uint64_t items = 0;
  Cursor next;
  uint64_t all_items = 0;  // of all ranks, without repeats
};

struct Ended {
  std::exception_ptr error;
};

}  // namespace event

using Event = std::variant<event::Progressed, event::Opened, event::Warning, event::WindowReady,
                           event::Batch, event::Ended>;

}  // namespace sparsefeed::stream
