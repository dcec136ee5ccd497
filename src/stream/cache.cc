#include "stream/cache.h"

#include <algorithm>

namespace sparsefeed::stream {
namespace {

constexpr uint64_t kMostPassedBytes = uint64_t{128} << 20;
constexpr uint64_t kBytesPerEntry = 4096;  // its bookkeeping, generously
constexpr Cursor kEnd = {UINT64_MAX, UINT64_MAX};

}  // namespace

Cache::Follower::Follower(Cache& cache, const std::string& series, Cursor position,
                          std::shared_ptr<Scheduler::Share> share, std::function<void()> wake)
    : cache_(cache),
      series_(&cache.find_series(series)),
      share_(std::move(share)),
      wake_(std::move(wake)),
      position_(position),
      reach_(position) {
  series_->followers.push_back(this);
  cache_.reshelve(*series_, position, kEnd);
}

Cache::Follower::~Follower() {
  relax();
  move_to(kEnd);
  std::erase(series_->followers, this);
  cache_.forget_if_empty(*series_);
}

bool Cache::Follower::has(Cursor place) const { return series_->entries.contains(place); }

bool Cache::Follower::request(Cursor place, Urgency urgency, const Recipe& recipe) {
  if (!has(place)) {
    // Going by a low estimate, look-ahead could make a product, lose it for its size, and repeat.
    const uint64_t bytes =
        std::max(recipe.bytes + kBytesPerEntry, urgency == Urgency::kAhead ? series_->largest : 0);
    if (!cache_.make_room(*this, bytes, urgency)) return false;
    cache_.start(*this, place, recipe);
  }
  claim(place, urgency);
  return true;
}

bool Cache::Follower::claim(Cursor place, Urgency urgency) {
  Entry& entry = series_->entries.at(place);
  reach_ = std::max(reach_, place);
  if (urgency == Urgency::kNow && needed_.emplace(place, &entry).second) {
    ++entry.holds;
    cache_.leave_line(*this);
  }
  if (entry.worth != kHeld) cache_.shelve(entry, entry.holds > 0 ? kHeld : kAskedFor);
  return entry.finished;
}

void Cache::Follower::relax() {
  cache_.leave_line(*this);
  if (needed_.empty()) return;
  for (const auto& [place, entry] : std::exchange(needed_, {})) {
    --entry->holds;
    cache_.reshelve(*entry);
  }
  cache_.settle();
}

void Cache::Follower::move_to(Cursor position) {
  if (position <= position_) return;
  reach_ = std::max(reach_, position);
  cache_.reshelve(*series_, std::exchange(position_, position), position);
  cache_.settle();
}

Cache::Cache(Scheduler& scheduler, uint64_t budget) : scheduler_(scheduler), budget_(budget) {}

Cache::Series& Cache::find_series(const std::string& name) {
  const auto found = name.empty() ? series_.end() : series_.find(name);
  return (found != series_.end() ? found : series_.emplace(name, Series{.name = name}))->second;
}

void Cache::forget_if_empty(Series& series) {
  if (!series.entries.empty() || !series.followers.empty()) return;
  const auto [first, last] = series_.equal_range(series.name);
  series_.erase(
      std::find_if(first, last, [&](const auto& named) { return &named.second == &series; }));
}

bool Cache::make_room(Follower& follower, uint64_t bytes, Urgency urgency) {
  const bool now = urgency == Urgency::kNow;
  const uint64_t free_to_go = shelves_[kPassed].bytes + shelves_[kSpare].bytes +
                              shelves_[kAhead].bytes + (now ? shelves_[kAskedFor].bytes : 0);
  const bool first_in_line = line_.empty() || (now && line_.front() == &follower);
  // With nothing being computed, waiting would free nothing: streams that each hold one window and
  // need the next would wait for each other. So one of them may overdraw.
  const bool fits = bytes_ - free_to_go + bytes <= budget_ || (now && computing_ == 0);
  if (!first_in_line || !fits) {
    if (now && std::ranges::find(line_, &follower) == line_.end()) line_.push_back(&follower);
    return false;
  }
  evict(budget_ - std::min(budget_, bytes), now ? kAskedFor : kAhead);
  return true;
}

void Cache::start(Follower& follower, Cursor place, const Recipe& recipe) {
  Job job = recipe.make_job();
  Entry& entry = follower.series_->entries[place];
  entry = {.series = follower.series_, .place = place, .bytes = recipe.bytes + kBytesPerEntry};
  bytes_ += entry.bytes;
  ++computing_;
  scheduler_.submit(
      follower.share_,
      {.job = std::move(job),
       .priority = recipe.priority,
       .still_wanted = [&entry] { return worth_to_followers(entry) == kAskedFor; },
       .done = [this, &entry](Scheduler::Outcome outcome) { finish(entry, std::move(outcome)); }});
}

void Cache::finish(Entry& entry, Scheduler::Outcome outcome) {
  --computing_;
  bytes_ -= entry.bytes;
  entry.bytes = kBytesPerEntry + (outcome.product ? outcome.product->bytes() : 0);
  bytes_ += entry.bytes;
  entry.series->largest = std::max(entry.series->largest, entry.bytes);
  entry.finished = true;
  entry.outcome = std::move(outcome);
  const bool called_off = !entry.outcome.product && !entry.outcome.error;
  for (Follower* follower : entry.series->followers) {
    if (follower->position_ <= entry.place && entry.place <= follower->reach_) follower->wake_();
    // One that came after the job was called off must ask again.
    if (called_off) follower->needed_.erase(entry.place);
  }
  if (called_off) {
    erase(entry);
  } else {
    reshelve(entry);
  }
  settle();
}

std::shared_ptr<const Product> Cache::lend(Entry& entry) {
  if (entry.outcome.error) std::rethrow_exception(entry.outcome.error);
  ++entry.holds;
  shelve(entry, kHeld);
  return {entry.outcome.product.get(),
          [this, &entry, &scheduler = scheduler_, owner = entry.outcome.product](const Product*) {
            scheduler.post([this, &entry] {
              --entry.holds;
              reshelve(entry);
              settle();
            });
          }};
}

Cache::Worth Cache::worth_to_followers(const Entry& entry) {
  Worth worth = entry.outcome.product && entry.outcome.product->lasting() ? kSpare : kPassed;
  for (const Follower* follower : entry.series->followers) {
    if (entry.place < follower->position_) continue;
    if (entry.place <= follower->reach_) return kAskedFor;
    worth = kAhead;
  }
  return worth;
}

void Cache::reshelve(Entry& entry) {
  if (!entry.finished || entry.holds > 0) return;
  const Worth worth = worth_to_followers(entry);
  // A failure is kept only to be reported: the next stream may have better luck.
  if ((entry.outcome.error || entry.series->name.empty()) && worth != kAskedFor) {
    erase(entry);
  } else if (worth != entry.worth) {
    shelve(entry, worth);
  }
}

void Cache::reshelve(Series& series, Cursor from, Cursor until) {
  for (auto next = series.entries.lower_bound(from);
       next != series.entries.end() && next->first < until;) {
    reshelve((next++)->second);
  }
}

void Cache::shelve(Entry& entry, Worth worth) {
  if (entry.worth != kHeld) {
    shelves_[entry.worth].entries.erase(entry.shelf_place);
    shelves_[entry.worth].bytes -= entry.bytes;
  }
  entry.worth = worth;
  if (worth != kHeld) {
    Shelf& shelf = shelves_[worth];
    entry.shelf_place = shelf.entries.insert(shelf.entries.end(), &entry);
    shelf.bytes += entry.bytes;
  }
}

void Cache::erase(Entry& entry) {
  shelve(entry, kHeld);
  bytes_ -= entry.bytes;
  Series& series = *entry.series;
  series.entries.erase(Cursor(entry.place));
  forget_if_empty(series);
}

void Cache::evict(uint64_t down_to, Worth up_to) {
  for (int worth = kPassed; worth <= up_to; ++worth) {
    while (bytes_ > down_to && !shelves_[worth].entries.empty())
      erase(*shelves_[worth].entries.front());
  }
}

// After anything that may have freed room, or used more than was reserved.
void Cache::settle() {
  evict(std::min(budget_, bytes_ - shelves_[kPassed].bytes + kMostPassedBytes), kPassed);
  evict(budget_, kAskedFor);
  if (!line_.empty()) line_.front()->wake_();
}

void Cache::leave_line(Follower& follower) {
  const bool was_first = !line_.empty() && line_.front() == &follower;
  std::erase(line_, &follower);
  if (was_first && !line_.empty()) line_.front()->wake_();
}

}  // namespace sparsefeed::stream
