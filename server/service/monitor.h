#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "server/service/report.h"

namespace sparsefeed::server {

// Keeps the figures that reports are made of. A batch costs it a few additions; all else happens
// once a second, or for whoever asks. Thread-safe.
class Monitor {
  struct Row;

 public:
  using Clock = std::chrono::steady_clock;

  // One call's part in a stream's figures.
  class Meter {
   public:
    Meter(Monitor& monitor, StreamLabel label);
    Meter(const Meter&) = delete;
    Meter& operator=(const Meter&) = delete;
    ~Meter();

    // The client could take more, until the next event.
    void await();
    void note(const stream::Event& event);

   private:
    void set_waiting(bool waiting);

    Monitor& monitor_;
    StreamLabel label_;
    Row* row_ = nullptr;
    bool waiting_ = false;
    bool holding_ = false;  // a window, after which nothing more is due
  };

  enum class Detail {
    kTotals,
    kStreams,  // and damaged files
    kPage,     // also ended streams, histories and surveys, and it has stale surveys made anew
  };

  explicit Monitor(stream::Engine& engine) : engine_(engine) {}

  // To be called about once a second.
  void tick();

  void note_failure(const std::string& status_name);
  void note_damage(const std::string& file, uint64_t offset, const std::string& message);

  // The callback runs in the engine's control queue, and must not block.
  void report(Detail detail, std::function<void(Report)> callback);

 private:
  struct Sample {
    Clock::time_point time;
    double work = 0;  // items, or the workers' seconds
    double starved_seconds = 0;
  };

  struct Row {
    Sample sample(Clock::time_point now) const;
    bool has_ended(Clock::time_point now) const;

    StreamLabel label;
    std::string key;  // of its order
    std::string unit;
    Traffic traffic;
    int calls = 0;
    int waiting_calls = 0;
    Clock::time_point waiting_since;
    Clock::time_point idle_since;
    std::deque<Sample> samples;
  };

  struct Surveyed {
    Clock::time_point started;
    std::shared_ptr<const stream::Survey> survey;
  };

  struct Damaged {
    std::set<uint64_t> offsets;
    std::string message;
  };

  // The caller of each holds the lock.
  Row& join_row(const StreamLabel& label, const std::string& key);
  StreamReport describe(const Row& row, Detail detail, Clock::time_point now) const;
  void renew_a_survey(Clock::time_point now);

  stream::Engine& engine_;
  const Clock::time_point started_ = Clock::now();

  std::mutex mutex_;  // guards the rest, and the rows
  std::list<Row> rows_;
  Traffic traffic_;
  std::deque<Sample> worker_samples_ = {{started_}};
  std::map<std::string, Surveyed> surveys_;  // by the order's key
  Clock::time_point next_survey_;
  std::map<std::string, Damaged> damaged_;
  std::map<std::string, uint64_t> failures_;
};

}  // namespace sparsefeed::server
