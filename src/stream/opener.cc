#include "stream/opener.h"

#include "base/error.h"
#include "stream/digest.h"

namespace sparsefeed::stream {
namespace {

constexpr auto kNow = Cache::Urgency::kNow;

std::string order_series(const std::string& key) { return "order " + key; }

[[noreturn]] void fail_forgotten() {
  fail(ErrorKind::kForgotten, "the server no longer has that order; ask again without its key");
}

}  // namespace

Opener::Opener(Cache::Client& client, Admission& admission, const Account& account, NextStep first,
               bool shared)
    : client_(client),
      admission_(admission),
      account_(account),
      next_(std::move(first)),
      shared_(shared) {}

Opener::Opener(Cache::Client& client, Admission& admission, const Account& account,
               const std::string& order_key)
    : client_(client),
      admission_(admission),
      account_(account),
      next_(Opening{.key = order_key, .make_order_job = []() -> Job { fail_forgotten(); }}),
      current_(std::make_unique<Cache::Follower>(client, order_series(order_key), Cursor())) {
  if (!current_->has({})) fail_forgotten();
}

std::shared_ptr<const Order> Opener::advance() {
  while (Step* step = std::get_if<Step>(&next_)) {
    if (!take(*step)) return nullptr;
  }
  if (!current_) {
    // Admission takes streams with one key to share their memory.
    opening().key =
        digest(shared_ ? opening().key : fmt::format("own {}", static_cast<const void*>(this)));
    current_ = std::make_unique<Cache::Follower>(
        client_, shared_ ? order_series(opening().key) : "", Cursor());
  }
  if (!current_->request({}, kNow, {.make_job = opening().make_order_job}) ||
      !current_->claim({}, kNow)) {
    return nullptr;
  }
  opening().make_order_job = nullptr;  // what it holds is no longer counted anywhere
  return current_->borrow<Order>({});
}

// True once `next_` has moved on.
bool Opener::take(Step& step) {
  const std::string series = step.key.empty() ? "" : "step " + step.key;
  if (!current_) current_ = std::make_unique<Cache::Follower>(client_, series, Cursor());
  if (!current_->has({}) || !current_->claim({}, kNow)) {
    // A step may run for minutes, and must not hold memory that an open stream was promised.
    if (step.bytes > 0 && !ticket_) {
      ticket_ =
          admission_.admit_shared(account_, series, step.bytes, "opening this stream's files");
    }
    current_->request({}, kNow, {.bytes = step.bytes, .make_job = step.make_job});
    return false;
  }
  NextStep next = step.then(current_->take({}));
  next_ = std::move(next);
  ticket_.reset();
  client_.relax();
  if (!series.empty()) passed_.push_back(std::move(current_));
  current_.reset();
  return true;
}

}  // namespace sparsefeed::stream
