#include "server/service/monitor.h"

#include <algorithm>

#include "server/base/host.h"
#include "server/base/log.h"
#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

using namespace std::chrono_literals;
namespace event = stream::event;

constexpr size_t kRecentSamples = 10;
constexpr size_t kHistorySamples = 120;
constexpr auto kLinger = 60s;  // how long a row stays once its stream has no call open
constexpr auto kLongestPauseBetweenCalls = 15s;
constexpr size_t kMostRowsWithoutCalls = 256;
constexpr size_t kMostStoppedStreams = 4096;

// A survey takes a worker some tenths of a second, so its result is kept.
constexpr auto kSurveyLife = 60s;
constexpr auto kSurveyPause = 2s;

// A client's buffers fill in bursts, so a trainer that never waits still starves at times.
constexpr double kStarved = 0.5;
// A short wait may be the mere handing over of a batch, unless the stream is starved as well.
constexpr double kLongWait = 0.25;
constexpr double kShortWait = 0.05;

double seconds(Monitor::Clock::duration time) {
  return std::chrono::duration<double>(time).count();
}

double per_second(double amount, Monitor::Clock::duration time) {
  return std::max(amount, 0.0) / std::max(seconds(time), 1e-3);
}

template <class Sample>
Pace pace_between(const Sample& earlier, const Sample& later, Monitor::Clock::time_point now) {
  const auto time = later.time - earlier.time;
  return {seconds(now - later.time), per_second(later.items - earlier.items, time),
          std::min(1.0, per_second(later.starved_seconds - earlier.starved_seconds, time)),
          per_second(later.worker_seconds - earlier.worker_seconds, time)};
}

template <class Item>
void append(std::deque<Item>& items, Item item, size_t most) {
  items.push_back(std::move(item));
  if (items.size() > most) items.pop_front();
}

// The client knows whether its trainer waits, and the server whether it had batches ready.
Slowest slowest_of(double starved_share, std::optional<double> wait_share, bool is_local) {
  if (starved_share > kStarved && wait_share.value_or(1) > kShortWait) return Slowest::kServer;
  if (!wait_share || *wait_share <= kLongWait) return Slowest::kTrainer;
  if (starved_share >= *wait_share / 2) return Slowest::kServer;
  return is_local ? Slowest::kClient : Slowest::kNetwork;
}

log::Subject subject_of(const StreamLabel& label) { return {label.number, label.user, label.job}; }

}  // namespace

Monitor::Meter::Meter(Monitor& monitor, const StreamLabel& label, Stop stop)
    : monitor_(monitor), stop_(std::move(stop)) {
  const std::lock_guard lock(monitor_.mutex_);
  for (const auto& [id, message] : monitor_.stopped_) {
    if (id.second == label.name && id.first == label.user)
      throw Error(ErrorKind::kForbidden, message);
  }
  row_ = &monitor_.row_for(label);
  row_->calls.push_back(this);
  StreamLabel& known = row_->label;
  known.peer = label.peer;
  known.is_replica_share = known.is_replica_share || label.is_replica_share;
  // Some of a replica's calls are for just a piece of one rank's batch.
  if (label.batching.global_size() > known.batching.global_size()) known.batching = label.batching;
  // A replica's calls are too frequent to log. Any other call is a start, or a reconnection.
  if (!std::exchange(row_->ended, false) && label.is_replica_share) return;
  log::info(subject_of(known),
            "stream {} for {}: {}, batches of {} for rank {} of {}, from window {}{}", known.number,
            known.peer, known.data, known.batching.batch_size, known.batching.rank,
            known.batching.world_size, label.first_window,
            known.is_replica_share ? ", shared with other replicas" : "");
}

Monitor::Meter::~Meter() {
  const std::lock_guard lock(monitor_.mutex_);
  set_waiting(false);
  row_->calls.remove(this);
  row_->last_call_ended = Clock::now();
  if (row_->calls.empty() && !row_->label.is_replica_share) row_->end();
}

uint64_t Monitor::Meter::number() const { return row_->label.number; }

const std::shared_ptr<stream::Account>& Monitor::Meter::account() const { return row_->account; }

void Monitor::Meter::await() {
  const std::lock_guard lock(monitor_.mutex_);
  set_waiting(!holding_);
}

void Monitor::Meter::note(const stream::Event& event) {
  const std::lock_guard lock(monitor_.mutex_);
  set_waiting(false);
  holding_ = holding_ || std::holds_alternative<event::WindowReady>(event);
  if (const auto* opened = std::get_if<event::Opened>(&event)) {
    row_->key = opened->key;
    row_->progress.reset();
  } else if (const auto* progressed = std::get_if<event::Progressed>(&event)) {
    row_->key.reset();
    row_->progress = progressed->progress;
    row_->progress->activity = one_line(progressed->progress.activity);
  } else if (const auto* batch = std::get_if<event::Batch>(&event)) {
    const uint64_t bytes = batch->payload->bytes();
    for (Traffic* traffic : {&row_->traffic, &monitor_.traffic_}) {
      ++traffic->batches;
      traffic->items += batch->items;
      traffic->bytes += bytes;
    }
  }
}

void Monitor::Meter::note_shared_memory() {
  const std::lock_guard lock(monitor_.mutex_);
  row_->shares_memory = true;
}

void Monitor::Meter::set_waiting(bool waiting) {
  if (std::exchange(waiting_, waiting) == waiting) return;
  if (waiting) {
    if (row_->waiting_calls++ == 0) row_->waiting_since = Clock::now();
  } else if (--row_->waiting_calls == 0) {
    row_->traffic.starved_seconds += seconds(Clock::now() - row_->waiting_since);
  }
}

Monitor::Sample Monitor::Row::sample(Clock::time_point now) const {
  return {now, static_cast<double>(traffic.items),
          traffic.starved_seconds + (waiting_calls > 0 ? seconds(now - waiting_since) : 0),
          account->worker_seconds};
}

void Monitor::Row::end() {
  if (std::exchange(ended, true)) return;
  log::info(subject_of(label), "stream {} ended after {} batches and {:.1f} s of work",
            label.number, traffic.batches, account->worker_seconds.load());
}

// A counter that first appears as 1 shows no increase, and so raises no alert.
Monitor::Monitor(stream::Engine& engine) : engine_(engine) {
  for (const StatusCode code : kFailureCodes) failures_.emplace(to_string(code), 0);
}

Monitor::Row& Monitor::row_for(const StreamLabel& label) {
  const auto known = std::ranges::find_if(rows_, [&](const Row& row) {
    return row.label.name == label.name && row.label.user == label.user;
  });
  if (known != rows_.end()) return *known;
  const auto has_no_call = [](const Row& row) { return row.calls.empty(); };
  if (static_cast<size_t>(std::ranges::count_if(rows_, has_no_call)) >= kMostRowsWithoutCalls) {
    const auto oldest = std::ranges::find_if(rows_, has_no_call);
    oldest->end();
    rows_.erase(oldest);
  }
  return rows_.emplace_back(Row{.label = label,
                                .account = std::make_shared<stream::Account>(label.user),
                                .samples = {{Clock::now()}}});
}

void Monitor::tick() {
  engine_.status([this](stream::Engine::Status status) {
    const std::lock_guard lock(mutex_);
    append(engine_samples_, {Clock::now(), status.worker_seconds, std::move(status.users)},
           kRecentSamples);
  });
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  for (Row& row : rows_) {
    append(row.samples, row.sample(now), kHistorySamples + 1);
    if (row.calls.empty() && now - row.last_call_ended > kLongestPauseBetweenCalls) row.end();
  }
  rows_.remove_if(
      [&](const Row& row) { return row.calls.empty() && now - row.last_call_ended > kLinger; });
  std::erase_if(surveys_,
                [&](const auto& entry) { return now - entry.second.started > 10 * kSurveyLife; });
}

void Monitor::note_failure(StatusCode code) {
  const std::lock_guard lock(mutex_);
  ++failures_[std::string(to_string(code))];
}

void Monitor::note_damage(const std::string& file, std::optional<uint64_t> offset,
                          const std::string& message) {
  const std::lock_guard lock(mutex_);
  damaged_.add(file, offset, message);
}

void Monitor::note_wait(const std::string& user, const std::string& name,
                        ReportedWait::Totals totals) {
  const std::lock_guard lock(mutex_);
  for (Row& row : rows_) {
    if (row.label.name == name && row.label.user == user) row.wait.add(totals, Clock::now());
  }
}

std::vector<StreamReport> Monitor::stop(const Choose& choose, const std::string& by_user) {
  std::unique_lock lock(mutex_);
  std::vector<Row*> chosen;
  for (Row& row : rows_) {
    // A replica cannot tell a stream that has ended from one that pauses between its calls.
    const bool may_go_on = !row.is_stopped && (!row.ended || row.label.is_replica_share);
    if (may_go_on && choose(row.label)) chosen.push_back(&row);
  }
  std::vector<StreamReport> reports;
  std::vector<std::pair<Meter::Stop, CallStatus>> endings;
  for (Row* row : chosen) {
    const CallStatus status{StatusCode::kPermissionDenied,
                            fmt::format("{}{}, with `sparsefeed stop`: stream {} on {}", kStoppedBy,
                                        by_user, row->label.number, host_name())};
    append(stopped_, {row->id(), status.message}, kMostStoppedStreams);
    for (const Meter* call : row->calls) endings.emplace_back(call->stop_, status);
    reports.push_back(describe(*row, Detail::kStreams, Clock::now()));
    log::warn(subject_of(row->label), "stream {} was stopped by {}", row->label.number, by_user);
    row->is_stopped = true;
    row->end();
  }
  // A call that ends destroys its meter, which takes the lock.
  lock.unlock();
  for (const auto& [stop, status] : endings) stop(status);
  return reports;
}

StreamReport Monitor::describe(const Row& row, Detail detail, Clock::time_point now) const {
  const Sample latest = row.sample(now);
  const size_t count = row.samples.size();
  StreamReport report{
      .label = row.label,
      .is_opening = !row.key && !row.ended,
      .is_idle = row.account->is_idle && !row.ended,
      .ended = row.ended,
      .traffic = row.traffic,
      .worker_seconds = latest.worker_seconds,
      .waited_seconds = row.wait.waited_seconds(),
      .recent = pace_between(row.samples[count - std::min(count, kRecentSamples)], latest, now)};
  if (report.is_opening) report.progress = row.progress;
  report.traffic.starved_seconds = latest.starved_seconds;
  if (!report.ended && !report.is_idle) {
    report.wait_share = row.wait.share(now);
    // No report comes while the server sends nothing at all.
    const bool is_stuck = row.waiting_calls > 0 && report.recent.items_per_second == 0;
    report.slowest =
        slowest_of(report.recent.starved_share, is_stuck ? std::nullopt : report.wait_share,
                   row.shares_memory || row.label.peer.starts_with("unix:"));
  }
  if (detail != Detail::kPage) return report;
  for (size_t i = 1; i < count; ++i)
    report.history.push_back(pace_between(row.samples[i - 1], row.samples[i], now));
  if (const auto found = surveys_.find(row.key.value_or("")); found != surveys_.end())
    report.survey = found->second.survey;
  return report;
}

std::vector<UserReport> Monitor::describe_users(const stream::Engine::Status& status,
                                                Clock::time_point now) const {
  const EngineSample& earlier = engine_samples_.front();
  std::vector<UserReport> users;
  for (const auto& [name, user] : status.users) {
    const auto before = earlier.users.find(name);
    const double worked =
        user.worker_seconds - (before == earlier.users.end() ? 0 : before->second.worker_seconds);
    if (worked > 0 || user.reserved_bytes > 0)
      users.push_back({name, per_second(worked, now - earlier.time), user.reserved_bytes});
  }
  return users;
}

void Monitor::renew_a_survey(Clock::time_point now) {
  if (now < next_survey_) return;
  const Row* stalest = nullptr;
  Clock::time_point oldest = now - kSurveyLife;
  for (const Row& row : rows_) {
    if (row.ended || !row.key || row.label.unit != "positions") continue;
    const auto found = surveys_.find(*row.key);
    const auto started = found == surveys_.end() ? Clock::time_point::min() : found->second.started;
    if (started < oldest) std::tie(stalest, oldest) = std::pair(&row, started);
  }
  if (stalest == nullptr) return;
  surveys_[*stalest->key].started = now;
  // Surveys run one at a time, unless one is stuck on a file.
  next_survey_ = now + kSurveyLife;
  engine_.survey(*stalest->key,
                 [this, key = *stalest->key](std::shared_ptr<const stream::Survey> survey) {
                   const std::lock_guard lock(mutex_);
                   if (survey) surveys_[key].survey = std::move(survey);
                   next_survey_ = Clock::now() + kSurveyPause;
                 });
}

void Monitor::report(Detail detail, std::function<void(Report)> callback) {
  engine_.status(
      [this, detail, callback = std::move(callback)](const stream::Engine::Status& status) {
        std::unique_lock lock(mutex_);
        const Clock::time_point now = Clock::now();
        const EngineSample& earlier = engine_samples_.front();
        const double busy =
            per_second(status.worker_seconds - earlier.worker_seconds, now - earlier.time);
        Report report{.options = engine_.options(),
                      .engine = status,
                      .uptime_seconds = seconds(now - started_),
                      .worker_load = std::min(1.0, busy / engine_.options().workers),
                      .traffic = traffic_,
                      .failed_calls = failures_};
        if (detail != Detail::kTotals) {
          for (const Row& row : rows_) {
            if (row.ended && detail != Detail::kPage) continue;
            report.streams.push_back(describe(row, detail, now));
            const auto reserved = status.reserved_by_account.find(row.account.get());
            if (reserved != status.reserved_by_account.end())
              report.streams.back().reserved_bytes = reserved->second;
          }
          report.users = describe_users(status, now);
          report.damaged_files = damaged_.files();
        }
        if (detail == Detail::kPage) renew_a_survey(now);
        lock.unlock();
        callback(std::move(report));
      });
}

}  // namespace sparsefeed::server
