#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace sparsefeed::stream {

// Runs actions one at a time, in the order of posting. They must not throw. Thread-safe.
class ControlQueue {
 public:
  using Action = std::function<void()>;

  // Waking a thread costs more than most actions do. So what a thread posts while it has a Helper
  // wakes no one: the Helper's destructor runs it, with whatever else is waiting. The thread must
  // hold no lock by then, and must not block in between.
  class Helper {
   public:
    Helper();
    Helper(const Helper&) = delete;
    Helper& operator=(const Helper&) = delete;
    ~Helper();

   private:
    friend class ControlQueue;

    Helper* const outer_;
    ControlQueue* owed_ = nullptr;
  };

  // One turn runs no more than this, so that a helper gets back to its own work.
  static constexpr int kActionsPerTurn = 32;

  // `summon` must have some thread call `answer_summons`, later.
  explicit ControlQueue(std::function<void()> summon) : summon_(std::move(summon)) {}
  ~ControlQueue();

  // It never runs an action itself.
  void post(Action action);

  void answer_summons();

  // Waits for the action that is running. No other runs after it.
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void take_turn(Lock lock);
  void summon(Lock lock);

  const std::function<void()> summon_;
  std::condition_variable turn_ended_;
  std::mutex mutex_;  // guards the rest
  std::deque<Action> actions_;
  bool is_running_ = false;
  bool is_summoned_ = false;
  bool is_closed_ = false;
};

}  // namespace sparsefeed::stream
