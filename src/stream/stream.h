#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <variant>

#include "stream/admission.h"
#include "stream/cache.h"
#include "stream/opener.h"
#include "stream/spec.h"

namespace sparsefeed::stream {

// Work that was started, since the engine was.
struct Counters {
  uint64_t windows_computed = 0;
  uint64_t batches_built = 0;
  uint64_t batches_delivered = 0;
  uint64_t window_hits = 0;
  uint64_t batch_hits = 0;
};

// Orders that the cache would drop between a replica's calls, by key, with the looks for idle
// streams that each has left.
using HeldOrders = std::map<std::string, std::pair<std::shared_ptr<const Order>, int>>;

// What all streams share.
struct Commons {
  Scheduler& scheduler;
  Cache& cache;
  Admission& admission;
  Counters& counters;
  HeldOrders& held_orders;
  int workers;
};

// One client's way through an order. It belongs to the control queue.
//
// It holds no data, only a queue of what comes next. `pump` looks at what the cache has and asks
// for what is missing, so it does not matter what woke it or what was evicted meanwhile.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  using Listener = std::function<void(Event)>;

  Stream(Commons commons, Spec spec, Listener listener, std::shared_ptr<Account> account);

  void open();

  // The listener gets one event for each call.
  void request_event();

  // Ends the stream after what it is sending now.
  void abort(std::exception_ptr error);

  const std::shared_ptr<Account>& account() const { return account_; }

  // Whether its client waits for an event that is going to come.
  bool is_awaited() const;

  // An idle stream keeps only the room that it cannot do without, until the next request. It
  // stays idle while there is no room for it. Call it often.
  void set_idle(bool idle);

  // None unless it is open on an order that has this key and can be surveyed.
  std::optional<Job> survey_job(const std::string& key) const;

 private:
  void wake();
  void note_stall(const std::string& file);
  void pump();
  bool meet_prerequisite();
  void start_opening();
  void begin(std::shared_ptr<const Order> order);
  void plan();
  bool learn_window(Cache::Urgency urgency);
  void report(const std::vector<Damage>& damage);
  bool build(const PlannedBatch& batch, Cache::Urgency urgency);
  bool fetch_window(uint64_t window, Cache::Urgency urgency);
  void look_ahead();
  void deliver();
  void hold_order_for_next_call(bool has_failed);
  void release();
  Cache::Urgency urgency_at(size_t place_in_queue) const;
  std::unique_ptr<Cache::Follower> follow(const std::string& series, Cursor position);

  Commons commons_;
  Spec spec_;
  Listener listener_;
  std::shared_ptr<Account> account_;
  std::string stalled_on_;            // still to be reported
  std::optional<Progress> progress_;  // likewise
  bool event_requested_ = false;
  bool pump_posted_ = false;
  bool is_idle_ = false;
  bool lacks_room_ = false;  // to go on after being idle

  std::string key_;  // of the order
  std::shared_ptr<const Order> order_;
  Admission::Ticket ticket_;
  Admission::Size working_size_;
  Admission::Size idle_size_;
  std::optional<Cache::Client> client_;
  std::unique_ptr<Cache::Follower> prerequisites_;
  std::shared_ptr<const Product> prerequisite_;
  Admission::Ticket prerequisite_ticket_;
  Admission::Ticket scratch_ticket_;
  std::optional<Opener> opener_;
  std::unique_ptr<Cache::Follower> windows_;
  std::unique_ptr<Cache::Follower> batches_;

  std::optional<BatchPlanner> planner_;
  std::deque<std::variant<PlannedBatch, Event>> queue_;
  bool end_queued_ = false;
  uint64_t batches_planned_ = 0;
  size_t batches_ahead_ = 0;
  uint64_t delivered_window_ = 0;  // where the last delivered batch ended
  uint64_t windows_ahead_ = 1;
  std::optional<uint64_t> last_awaited_window_;
  // The farthest that it has asked for, so that each counts as a hit or a miss once.
  std::optional<uint64_t> newest_window_;
  std::optional<Cursor> newest_batch_;
  uint64_t empty_run_ = 0;
  std::set<std::pair<std::string, uint64_t>> reported_;  // each pass finds the same damage
};

}  // namespace sparsefeed::stream
