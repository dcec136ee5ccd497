#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stream/admission.h"
#include "stream/cache.h"
#include "stream/opening.h"

namespace sparsefeed::stream {

// Takes one stream through the steps of opening, up to its order. It keeps what they made at hand
// for as long as it lives, for streams that open later. It belongs to the control queue.
class Opener {
 public:
  // Without `shared`, the order is the stream's own.
  Opener(Cache::Client& client, Admission& admission, const Account& account, NextStep first,
         bool shared);

  // Goes straight to the order that has this key. Throws kForgotten if the cache has none.
  Opener(Cache::Client& client, Admission& admission, const Account& account,
         const std::string& order_key);

  // Goes on as far as it can without waiting, and throws what a step threw. Null until the order is
  // there. The client is woken when it is worth another call.
  std::shared_ptr<const Order> advance();

  // Once there is an order. The key is a digest, fit for a client to hold.
  Opening& opening() { return std::get<Opening>(next_); }

 private:
  bool take(Step& step);

  Cache::Client& client_;
  Admission& admission_;
  const Account& account_;
  NextStep next_;
  bool shared_ = true;
  std::unique_ptr<Cache::Follower> current_;
  Admission::Ticket ticket_;  // for the current step
  std::vector<std::unique_ptr<Cache::Follower>> passed_;
};

}  // namespace sparsefeed::stream
