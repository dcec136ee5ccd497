#include "offline/scan.h"

#include <algorithm>

namespace sparsefeed::offline {
namespace {

// A task gets as many blocks as give about this many records, which is 16 MiB.
constexpr size_t kRecordsPerTask = size_t{1} << 19;
constexpr size_t kRecordsPerDamage = 8;
constexpr size_t kMostOpenFiles = 128;

double share(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

}  // namespace

Scan::Scan(std::span<const PositionFile> files, Route route, Reading reading, Workers& workers,
           const Stop& start)
    : files_(files),
      route_(std::move(route)),
      reading_(std::move(reading)),
      workers_(workers.count()),
      bytes_before_({0}),
      next_(start),
      pipeline_(workers) {
  for (const PositionFile& file : files_)
    bytes_before_.push_back(bytes_before_.back() + file.stamp.size);
}

std::optional<ScannedBlock> Scan::next() {
  if (finished_.empty()) {
    fill_pipeline(tasks_ahead() + 1);
    if (pipeline_.empty()) return std::nullopt;
    // Reading ahead grows with need, so that a source with a small share holds little.
    if (!pipeline_.ready()) depth_ = std::min(2 * depth_, workers_ + 1);
    expected_records_ = 0;
    for (Visit& visit : pipeline_.pop()) {
      expected_records_ = std::max(expected_records_, visit.records);
      being_read_.pop_front();
      finished_.push_back(std::move(visit));
    }
    blocks_per_task_ = std::clamp<size_t>(kRecordsPerTask / (expected_records_ + 1), 1,
                                          std::min(4 * blocks_per_task_, formats::kBlocksPerCall));
    largest_block_ = std::max(largest_block_, expected_records_);
    if (reading_.share < 1)
      blocks_per_task_ = std::clamp<size_t>(records_ahead() / largest_block_, 1, blocks_per_task_);
    fill_pipeline(tasks_ahead());
  }
  Visit visit = std::move(finished_.front());
  finished_.pop_front();
  file_ = visit.block.stop.file;
  if (visit.error) std::rethrow_exception(visit.error);
  done_ = visit.done;
  return std::move(visit.block);
}

size_t Scan::records_ahead() const {
  return static_cast<size_t>(reading_.share *
                             static_cast<double>((workers_ + 1) * kRecordsPerTask));
}

// With none, a block is read only when it is asked for.
size_t Scan::tasks_ahead() const {
  return reading_.share < 1 ? records_ahead() / (blocks_per_task_ * largest_block_) : depth_;
}

void Scan::fill_pipeline(size_t most_tasks) {
  while (pipeline_.size() < std::min(depth_, most_tasks)) {
    Visits visits;
    while (visits.size() < blocks_per_task_) {
      std::optional<Visit> visit = plan_visit();
      if (!visit) break;
      const Stop stop = visit->block.stop;
      being_read_.push_back(stop);
      visits.push_back(std::move(*visit));
      // A block of text is work enough, and has no lanes to fill.
      if (files_[stop.file].format().is_text) break;
    }
    if (visits.empty()) return;
    const size_t expected = std::clamp<size_t>(expected_records_, 1, 2 * kRecordsPerTask);
    pipeline_.push([this, visits = std::move(visits), expected]() mutable {
      read(visits, expected);
      return std::move(visits);
    });
  }
}

// None at the end, and while earlier blocks must be finished first.
std::optional<Scan::Visit> Scan::plan_visit() {
  const bool listed = route_.stop_at != nullptr;
  while (listed ? next_.turn < route_.turns : next_.file < files_.size()) {
    Visit visit{{listed ? route_.stop_at(next_.turn) : next_}};
    Stop& stop = visit.block.stop;
    stop.turn = next_.turn;
    const PositionFile& file = files_[stop.file];
    bool present = false;
    try {
      visit.reader = reader_of(stop.file);
      if (file.wrapping && !make_room(*visit.reader, stop)) return std::nullopt;
      present = visit.reader->has_block(stop.block);
    } catch (const Error&) {
      visit.error = std::current_exception();
    }
    next_.file += present ? 0 : 1;
    next_.block = present ? next_.block + 1 : 0;
    if (!visit.error) {
      if (!present && listed) fail_changed(file.location.name);
      if (!present || (!listed && !route_.wanted.contains(file, stop.block))) continue;
      visit.done =
          listed ? share(stop.turn, route_.turns)
                 : share(bytes_before_[stop.file] + visit.reader->stored_bytes_before(stop.block),
                         bytes_before_.back());
    }
    ++next_.place;
    ++next_.turn;
    return visit;
  }
  return std::nullopt;
}

// A wrapped file keeps in memory all from the oldest block that is being read to the newest.
bool Scan::make_room(positions::FileReader& reader, const Stop& stop) {
  const auto oldest = std::ranges::find(being_read_, stop.file, &Stop::file);
  const uint64_t first = oldest == being_read_.end() ? stop.block : oldest->block;
  reader.release_before(first);
  return stop.block - first <= formats::kBlocksPerCall + 2 * workers_;
}

const std::shared_ptr<positions::FileReader>& Scan::reader_of(size_t file) {
  if (file != latest_file_ &&
      (!route_.stop_at || files_[latest_file_].wrapping || readers_.size() > kMostOpenFiles)) {
    readers_.erase(latest_file_);
  }
  latest_file_ = file;
  std::shared_ptr<positions::FileReader>& reader = readers_[file];
  if (!reader) reader = std::make_shared<positions::FileReader>(files_[file]);
  return reader;
}

void Scan::read(Visits& visits, size_t expected) const {
  std::map<const positions::FileReader*, std::vector<Visit*>> by_file;
  for (Visit& visit : visits) {
    if (!visit.error) by_file[visit.reader.get()].push_back(&visit);
  }
  for (const auto& [reader, group] : by_file) {
    try {
      read_from_one_file(group, expected);
    } catch (const Error&) {
      for (Visit* visit : group) visit->error = std::current_exception();
    }
  }
  for (Visit& visit : visits) visit.reader.reset();
}

void Scan::read_from_one_file(std::span<Visit* const> visits, size_t expected) const {
  std::vector<positions::FileReader::Request> requests;
  for (const Visit* visit : visits) {
    const Stop& stop = visit->block.stop;
    requests.push_back(
        {visit->reader.get(), stop.block, reading_.key_of ? reading_.key_of(stop) : 0});
  }
  filter::Allowance allowance;
  std::vector<formats::BlockContents> all =
      positions::FileReader::read(requests, {.tables = *reading_.tables,
                                             .allowance = allowance,
                                             .expected_per_block = expected,
                                             .needs = reading_.needs,
                                             .most_reports = reading_.most_reports});
  for (size_t i = 0; i < all.size(); ++i) {
    auto& [stop, contents, digest] = visits[i]->block;
    contents = std::move(all[i]);
    visits[i]->records =
        contents.filtered.records.size() + kRecordsPerDamage * contents.damage.size();
    if (reading_.digest) digest = reading_.digest(stop, contents);
  }
}

}  // namespace sparsefeed::offline
