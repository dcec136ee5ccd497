#include "server/service/monitor.h"

#include <algorithm>

#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

using namespace std::chrono_literals;
namespace event = stream::event;

constexpr size_t kRecentSamples = 10;
constexpr size_t kHistorySamples = 120;
constexpr auto kLinger = 60s;  // how long a row stays once its stream has no call open
constexpr auto kLongestPauseBetweenCalls = 15s;
constexpr size_t kMostIdleRows = 256;
constexpr size_t kMostDamagedFiles = 1000;
constexpr size_t kMostDamagedPlaces = 1000;
constexpr uint64_t kUnknownOffset = UINT64_MAX;

// A survey takes a worker some tenths of a second, so its result is kept.
constexpr auto kSurveyLife = 60s;
constexpr auto kSurveyPause = 2s;

// A client's buffers fill in bursts, so a trainer that never waits still starves at times.
constexpr double kStarved = 0.5;

double seconds(Monitor::Clock::duration time) {
  return std::chrono::duration<double>(time).count();
}

template <class Sample>
Pace pace_between(const Sample& earlier, const Sample& later, Monitor::Clock::time_point now) {
  const double time = std::max(seconds(later.time - earlier.time), 1e-3);
  return {seconds(now - later.time), (later.work - earlier.work) / time,
          std::min(1.0, (later.starved_seconds - earlier.starved_seconds) / time)};
}

template <class Sample>
void append(std::deque<Sample>& samples, const Sample& sample, size_t most) {
  samples.push_back(sample);
  if (samples.size() > most) samples.pop_front();
}

}  // namespace

Monitor::Meter::Meter(Monitor& monitor, StreamLabel label)
    : monitor_(monitor), label_(std::move(label)) {
  // A replica's call joins its stream's row once the order's key is known.
  const std::lock_guard lock(monitor_.mutex_);
  if (!label_.is_replica_share) row_ = &monitor_.join_row(label_, std::nullopt);
}

Monitor::Meter::~Meter() {
  const std::lock_guard lock(monitor_.mutex_);
  set_waiting(false);
  leave_row();
}

void Monitor::Meter::leave_row() {
  Row* const row = std::exchange(row_, nullptr);
  if (row == nullptr || --row->calls > 0) return;
  row->idle_since = Clock::now();
  // The row only showed that a replica's calls were slow to open.
  if (label_.is_replica_share && !row->key)
    monitor_.rows_.remove_if([row](const Row& other) { return &other == row; });
}

void Monitor::Meter::await() {
  const std::lock_guard lock(monitor_.mutex_);
  set_waiting(!holding_);
}

void Monitor::Meter::note(const stream::Event& event) {
  const std::lock_guard lock(monitor_.mutex_);
  set_waiting(false);
  holding_ = holding_ || std::holds_alternative<event::WindowReady>(event);
  if (const auto* opened = std::get_if<event::Opened>(&event)) {
    if (label_.is_replica_share) {
      leave_row();
      row_ = &monitor_.join_row(label_, opened->key);
    }
    row_->key = opened->key;
    row_->progress.reset();
  } else if (const auto* progressed = std::get_if<event::Progressed>(&event)) {
    if (row_ == nullptr) row_ = &monitor_.join_row(label_, std::nullopt);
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

void Monitor::Meter::set_waiting(bool waiting) {
  if (row_ == nullptr || std::exchange(waiting_, waiting) == waiting) return;
  if (waiting) {
    if (row_->waiting_calls++ == 0) row_->waiting_since = Clock::now();
  } else if (--row_->waiting_calls == 0) {
    row_->traffic.starved_seconds += seconds(Clock::now() - row_->waiting_since);
  }
}

Monitor::Sample Monitor::Row::sample(Clock::time_point now) const {
  return {now, static_cast<double>(traffic.items),
          traffic.starved_seconds + (waiting_calls > 0 ? seconds(now - waiting_since) : 0)};
}

bool Monitor::Row::has_ended(Clock::time_point now) const {
  return calls == 0 && (!label.is_replica_share || now - idle_since > kLongestPauseBetweenCalls);
}

Monitor::Row& Monitor::join_row(const StreamLabel& label, const std::optional<std::string>& key) {
  auto row = std::ranges::find_if(rows_, [&](const Row& other) {
    return label.is_replica_share && other.label.is_replica_share && other.key == key &&
           other.label.peer == label.peer && (key || other.label.data == label.data);
  });
  if (row == rows_.end()) {
    const auto is_idle = [](const Row& other) { return other.calls == 0; };
    if (static_cast<size_t>(std::ranges::count_if(rows_, is_idle)) >= kMostIdleRows)
      rows_.erase(std::ranges::find_if(rows_, is_idle));
    row = rows_.insert(rows_.end(), {.label = label, .key = key, .samples = {{Clock::now()}}});
  }
  ++row->calls;
  return *row;
}

void Monitor::tick() {
  engine_.status([this](const stream::Engine::Status& status) {
    const std::lock_guard lock(mutex_);
    append(worker_samples_, {Clock::now(), status.worker_seconds}, kRecentSamples);
  });
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  rows_.remove_if([&](const Row& row) { return row.calls == 0 && now - row.idle_since > kLinger; });
  for (Row& row : rows_) append(row.samples, row.sample(now), kHistorySamples + 1);
  std::erase_if(surveys_,
                [&](const auto& entry) { return now - entry.second.started > 10 * kSurveyLife; });
}

void Monitor::note_failure(const std::string& status_name) {
  const std::lock_guard lock(mutex_);
  ++failures_[status_name];
}

void Monitor::note_damage(const std::string& file, std::optional<uint64_t> offset,
                          const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (damaged_.size() == kMostDamagedFiles && !damaged_.contains(file)) return;
  Damaged& damaged = damaged_[file];
  // An error may be about a place that a warning gives too, so it counts only while it is alone.
  if (!offset && !damaged.offsets.empty()) return;
  damaged.offsets.erase(kUnknownOffset);
  if (damaged.offsets.empty()) damaged.message = one_line(message);
  if (damaged.offsets.size() < kMostDamagedPlaces)
    damaged.offsets.insert(offset.value_or(kUnknownOffset));
}

StreamReport Monitor::describe(const Row& row, Detail detail, Clock::time_point now) const {
  const Sample latest = row.sample(now);
  const size_t count = row.samples.size();
  StreamReport report{
      .label = row.label,
      .is_opening = !row.key && row.calls > 0,
      .ended = row.has_ended(now),
      .traffic = row.traffic,
      .recent = pace_between(row.samples[count - std::min(count, kRecentSamples)], latest, now)};
  if (report.is_opening) report.progress = row.progress;
  report.traffic.starved_seconds = latest.starved_seconds;
  report.trainer_waits = !report.ended && report.recent.starved_share > kStarved;
  if (detail != Detail::kPage) return report;
  for (size_t i = 1; i < count; ++i)
    report.history.push_back(pace_between(row.samples[i - 1], row.samples[i], now));
  if (const auto found = surveys_.find(row.key.value_or("")); found != surveys_.end())
    report.survey = found->second.survey;
  return report;
}

void Monitor::renew_a_survey(Clock::time_point now) {
  if (now < next_survey_) return;
  const Row* stalest = nullptr;
  Clock::time_point oldest = now - kSurveyLife;
  for (const Row& row : rows_) {
    if (row.calls == 0 || !row.key || row.label.unit != "positions") continue;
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
  engine_.status([this, detail,
                  callback = std::move(callback)](const stream::Engine::Status& status) {
    std::unique_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    const Pace work = pace_between(worker_samples_.front(), {now, status.worker_seconds}, now);
    Report report{.options = engine_.options(),
                  .engine = status,
                  .uptime_seconds = seconds(now - started_),
                  .worker_load = std::min(1.0, work.items_per_second / engine_.options().workers),
                  .traffic = traffic_,
                  .failed_calls = failures_};
    if (detail != Detail::kTotals) {
      for (const Row& row : rows_) {
        if (!row.has_ended(now) || detail == Detail::kPage)
          report.streams.push_back(describe(row, detail, now));
      }
      for (const auto& [file, damaged] : damaged_)
        report.damaged_files.push_back({one_line(file), damaged.offsets.size(), damaged.message});
    }
    if (detail == Detail::kPage) renew_a_survey(now);
    lock.unlock();
    callback(std::move(report));
  });
}

}  // namespace sparsefeed::server
