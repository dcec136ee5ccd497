// The seam between an order, which says what the items are, and the form that a batch gives them.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/array.h"
#include "stream/order.h"

namespace sparsefeed::stream {

// An encoder as the engine sees it. Kinds of data derive from EncoderOf. Thread-safe.
class Encoder {
 public:
  struct Input {
    Slice slice;
    std::shared_ptr<const Window> window;
  };

  virtual ~Encoder() = default;

  // Encoders with one key give the same arrays for the same items.
  virtual std::string key() const = 0;

  // The two below may be given only an order that this has accepted.
  virtual bool accepts(const Order& order) const = 0;
  virtual uint64_t estimate(const Order& order, uint64_t items) const = 0;
  virtual Arrays build(const Order& order, std::span<const Input> inputs) const = 0;
};

// Turns the items of one kind of order into batches. That order names its windows' type WindowType.
template <class OrderType>
class EncoderOf : public Encoder {
 public:
  // Some consecutive items, and the window that has them.
  struct Items {
    Slice slice;
    const typename OrderType::WindowType& window;
  };

  // An estimate for a batch of that many items. It must be quick.
  virtual uint64_t batch_bytes(const OrderType& order, uint64_t items) const = 0;

  // There may be no items: a rank's part of a last batch can be empty.
  virtual Arrays encode(const OrderType& order, std::span<const Items> items) const = 0;

 private:
  bool accepts(const Order& order) const final {
    return dynamic_cast<const OrderType*>(&order) != nullptr;
  }

  uint64_t estimate(const Order& order, uint64_t items) const final {
    return batch_bytes(static_cast<const OrderType&>(order), items);
  }

  Arrays build(const Order& order, std::span<const Input> inputs) const final {
    std::vector<Items> items;
    items.reserve(inputs.size());
    for (const auto& [slice, window] : inputs)
      items.push_back({slice, static_cast<const typename OrderType::WindowType&>(*window)});
    return encode(static_cast<const OrderType&>(order), items);
  }
};

}  // namespace sparsefeed::stream
