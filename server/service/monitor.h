#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/service/damage_list.h"
#include "server/service/report.h"
#include "server/service/reported_wait.h"
#include "server/service/wire/status.h"

namespace sparsefeed::server {

// Knows each stream and its calls, for reports, the log and stopping. A batch costs a few
// additions; all other work happens once a second, or when it is asked for. Thread-safe.
class Monitor {
  struct Row;

 public:
  using Clock = std::chrono::steady_clock;

  // Adds one call's events to its stream's figures.
  class Meter {
   public:
    // Ends the call with this status. Any thread may call it, also just after the call has ended.
    using Stop = std::function<void(const CallStatus&)>;

    // Throws if the stream has been stopped.
    Meter(Monitor& monitor, const StreamLabel& label, Stop stop);
    Meter(const Meter&) = delete;
    Meter& operator=(const Meter&) = delete;
    ~Meter();

    // These two are the stream's, which may have had earlier calls.
    uint64_t number() const;
    const std::shared_ptr<stream::Account>& account() const;

    // Marks the client as waiting for the server, until the next event is noted.
    void await();
    void note(const stream::Event& event);
    void note_shared_memory();

   private:
    friend class Monitor;

    void set_waiting(bool waiting);

    Monitor& monitor_;
    const Stop stop_;
    Row* row_ = nullptr;
    bool waiting_ = false;
    bool holding_ = false;  // the call holds a window, and no further event is due
  };

  enum class Detail {
    kTotals,
    kStreams,  // also open streams, their users and damaged files
    kPage,     // also ended streams, histories and surveys; starts to renew a stale survey
  };

  explicit Monitor(stream::Engine& engine);

  // Samples the rates and drops old rows. Call it about once a second.
  void tick();

  void note_failure(StatusCode code);
  void note_damage(const std::string& file, std::optional<uint64_t> offset,
                   const std::string& message);
  // A stream that has no row is ignored.
  void note_wait(const std::string& user, const std::string& name, ReportedWait::Totals totals);

  // Ends the streams for which `choose` is true, refuses their later calls, and returns them.
  // If it throws, none is ended.
  using Choose = std::function<bool(const StreamLabel&)>;
  std::vector<StreamReport> stop(const Choose& choose, const std::string& by_user);

  // The callback runs in the engine's control queue, and must not block.
  void report(Detail detail, std::function<void(Report)> callback);

 private:
  using StreamId = std::pair<std::string, std::string>;  // its user and its name

  struct Sample {
    Clock::time_point time;
    double items = 0;
    double starved_seconds = 0;
    double worker_seconds = 0;
  };

  struct EngineSample {
    Clock::time_point time;
    double worker_seconds = 0;
    std::map<std::string, stream::Engine::UserStatus> users;
  };

  // One stream, which may consist of many calls.
  struct Row {
    StreamId id() const { return {label.user, label.name}; }
    Sample sample(Clock::time_point now) const;
    void end();

    StreamLabel label;
    std::shared_ptr<stream::Account> account;
    std::optional<std::string> key;  // of the stream's order; none while the stream opens
    std::optional<Progress> progress;
    Traffic traffic;
    ReportedWait wait;
    std::list<const Meter*> calls;
    bool ended = true;
    bool is_stopped = false;
    bool shares_memory = false;
    int waiting_calls = 0;
    Clock::time_point waiting_since;
    Clock::time_point last_call_ended;
    std::deque<Sample> samples;
  };

  struct Surveyed {
    Clock::time_point started;
    std::shared_ptr<const stream::Survey> survey;
  };

  // The caller of these four holds the lock.
  Row& row_for(const StreamLabel& label);
  StreamReport describe(const Row& row, Detail detail, Clock::time_point now) const;
  std::vector<UserReport> describe_users(const stream::Engine::Status& status,
                                         Clock::time_point now) const;
  void renew_a_survey(Clock::time_point now);

  stream::Engine& engine_;
  const Clock::time_point started_ = Clock::now();

  std::mutex mutex_;  // guards the rest, and the rows
  std::list<Row> rows_;
  std::deque<std::pair<StreamId, std::string>> stopped_;  // with the message; oldest first
  Traffic traffic_;
  std::deque<EngineSample> engine_samples_ = {{started_}};
  std::map<std::string, Surveyed> surveys_;  // by the order's key
  Clock::time_point next_survey_;
  DamageList damaged_;
  std::map<std::string, uint64_t> failures_;
};

}  // namespace sparsefeed::server
