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

// Keeps the figures that reports are made of. A batch costs a few additions; all other work happens
// once a second, or when a report is asked for. Thread-safe.
class Monitor {
  struct Row;

 public:
  using Clock = std::chrono::steady_clock;

  // Adds one call's events to its stream's figures.
  class Meter {
   public:
    Meter(Monitor& monitor, StreamLabel label);
    Meter(const Meter&) = delete;
    Meter& operator=(const Meter&) = delete;
    ~Meter();

    // Marks the client as waiting for the server, until the next event is noted.
    void await();
    void note(const stream::Event& event);

   private:
    void set_waiting(bool waiting);
    void leave_row();

    Monitor& monitor_;
    StreamLabel label_;
    Row* row_ = nullptr;
    bool waiting_ = false;
    bool holding_ = false;  // the call holds a window, and no further event is due
  };

  enum class Detail {
    kTotals,
    kStreams,  // also open streams and damaged files
    kPage,     // also ended streams, histories and surveys; starts to renew a stale survey
  };

  explicit Monitor(stream::Engine& engine) : engine_(engine) {}

  // Samples the rates and drops old rows. Call it about once a second.
  void tick();

  void note_failure(const std::string& status_name);
  // An error, unlike a warning, has no offset.
  void note_damage(const std::string& file, std::optional<uint64_t> offset,
                   const std::string& message);

  // The callback runs in the engine's control queue, and must not block.
  void report(Detail detail, std::function<void(Report)> callback);

 private:
  struct Sample {
    Clock::time_point time;
    double work = 0;  // items, or the workers' seconds
    double starved_seconds = 0;
  };

  // One stream, which may consist of many calls.
  struct Row {
    Sample sample(Clock::time_point now) const;
    bool has_ended(Clock::time_point now) const;

    StreamLabel label;
    std::optional<std::string> key;  // of the stream's order; none while the stream opens
    std::optional<Progress> progress;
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

  // The caller of these three holds the lock.
  Row& join_row(const StreamLabel& label, const std::optional<std::string>& key);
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
