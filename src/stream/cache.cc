#include "stream/cache.h"

#include <algorithm>

namespace sparsefeed::stream {
namespace {

constexpr uint64_t kMostPassedBytes = uint64_t{128} << 20;
constexpr Cursor kEnd = {UINT64_MAX, UINT64_MAX};

// A failure is kept only to be reported: the next stream may have better luck.
Product::Retention retention_of(const Scheduler::Outcome& outcome) {
  return outcome.product ? outcome.product->retention() : Product::Retention::kNone;
}

}  // namespace

void Cache::Client::relax() {
  cache_.leave_line(*this);
  turn_ = 0;
  for (Follower* follower : followers_) follower->relax();
}

Cache::Follower::Follower(Client& client, const std::string& series, Cursor position)
    : cache_(client.cache_),
      client_(client),
      series_(&cache_.find_series(series)),
      position_(position),
      reach_(position) {
  client_.followers_.push_back(this);
  series_->followers.push_back(this);
  cache_.reshelve(*series_, position, kEnd);
}

Cache::Follower::~Follower() {
  relax();
  move_to(kEnd);
  std::erase(client_.followers_, this);
  std::erase(series_->followers, this);
  cache_.forget_if_empty(*series_);
}

bool Cache::Follower::has(Cursor place) const { return series_->entries.contains(place); }

bool Cache::Follower::request(Cursor place, Urgency urgency, const Recipe& recipe) {
  if (!has(place)) {
    // Going by a low estimate, look-ahead could make a product, lose it for its size, and repeat.
    const uint64_t bytes =
        std::max(recipe.bytes + kBytesPerEntry, urgency == Urgency::kAhead ? series_->largest : 0);
    if (!cache_.make_room(client_, bytes, urgency)) return false;
    cache_.start(*this, place, recipe, bytes);
  }
  claim(place, urgency);
  return true;
}

bool Cache::Follower::claim(Cursor place, Urgency urgency) {
  Entry& entry = series_->entries.at(place);
  // A newcomer to a stuck product has not been told yet.
  if (!entry.stalled_on.empty() && !needed_.contains(place) && urgency == Urgency::kNow)
    client_.wake_(entry.stalled_on);
  reach_ = std::max(reach_, place);
  if (urgency == Urgency::kNow && needed_.emplace(place, &entry).second) {
    ++entry.holds;
    ++cache_.needs_;
    cache_.leave_line(client_);
  }
  if (entry.worth != kHeld) cache_.shelve(entry, entry.holds > 0 ? kHeld : kAskedFor);
  return entry.finished;
}

std::shared_ptr<const Product> Cache::Follower::take(Cursor place) const {
  const Scheduler::Outcome& outcome = series_->entries.at(place).outcome;
  if (outcome.error) std::rethrow_exception(outcome.error);
  return outcome.product;
}

void Cache::Follower::relax() {
  if (needed_.empty()) return;
  cache_.drop_needs(*this);
  cache_.settle();
}

void Cache::Follower::move_to(Cursor position) {
  if (position <= position_) return;
  reach_ = std::max(reach_, position);
  cache_.reshelve(*series_, std::exchange(position_, position), position);
  cache_.settle();
}

void Cache::Follower::set_idle(bool idle) {
  is_idle_ = idle;
  cache_.reshelve(*series_, position_, kEnd);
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

bool Cache::make_room(Client& client, uint64_t bytes, Urgency urgency) {
  const auto fits_without = [&](Worth up_to) {
    uint64_t staying = bytes_;
    for (int worth = kPassed; worth <= up_to; ++worth) staying -= shelves_[worth].bytes;
    return staying + bytes <= budget_;
  };
  const uint64_t down_to = budget_ - std::min(budget_, bytes);
  if (urgency == Urgency::kAhead) {
    if (!line_.empty() || !fits_without(kAhead)) return false;
    evict(down_to, kAhead);
    return true;
  }

  if (client.turn_ == 0) client.turn_ = ++last_turn_;
  line_.emplace(client.turn_, &client);
  if (line_.begin()->second != &client) return false;
  // A batch can need several windows. Only the first in line keeps those that it has, or all could
  // be waiting for each other's.
  size_t own_needs = 0;
  for (const auto& [turn, waiting] : line_) {
    for (Follower* follower : waiting->followers_) {
      if (waiting == &client) {
        own_needs += follower->needed_.size();
      } else {
        drop_needs(*follower);
      }
    }
  }
  // If the estimates were too low and no one else is going to free anything, it may overdraw.
  if (!fits_without(kAskedFor) && (computing_ > 0 || needs_ > own_needs)) return false;
  evict(down_to, kAskedFor);
  return true;
}

void Cache::start(Follower& follower, Cursor place, const Recipe& recipe, uint64_t bytes) {
  Job job = recipe.make_job();
  Entry& entry = follower.series_->entries[place];
  entry = {.series = follower.series_, .place = place, .bytes = bytes};
  bytes_ += entry.bytes;
  ++computing_;
  scheduler_.submit(
      follower.client_.share_,
      {.job = std::move(job),
       .priority = recipe.priority,
       .still_wanted = [&entry] { return worth_to_followers(entry) == kAskedFor; },
       .done = [this, &entry](Scheduler::Outcome outcome) { finish(entry, std::move(outcome)); },
       .on_stall = [this, &entry](const std::string& file) { write_off(entry, file); },
       .on_progress =
           [&entry](const Progress& progress) {
             for (const Follower* waiting : entry.series->followers)
               waiting->client_.inform_(progress);
           }});
}

// A job that may never end must not keep others waiting for its room.
void Cache::write_off(Entry& entry, const std::string& file) {
  if (!entry.stalled_on.empty()) return;
  entry.stalled_on = file;
  --computing_;
  bytes_ -= std::exchange(entry.bytes, 0);
  wake_followers(entry);
  settle();
}

void Cache::wake_followers(const Entry& entry) {
  for (Follower* follower : entry.series->followers) {
    if (follower->position_ <= entry.place && entry.place <= follower->reach_) {
      follower->client_.wake_(entry.stalled_on);
    }
  }
}

void Cache::finish(Entry& entry, Scheduler::Outcome outcome) {
  if (std::exchange(entry.stalled_on, {}).empty()) --computing_;
  bytes_ -= entry.bytes;
  entry.bytes = kBytesPerEntry + (outcome.product ? outcome.product->bytes() : 0);
  bytes_ += entry.bytes;
  entry.series->largest = std::max(entry.series->largest, entry.bytes);
  entry.finished = true;
  entry.outcome = std::move(outcome);
  wake_followers(entry);
  if (!entry.outcome.product && !entry.outcome.error) {
    // It was called off. A follower that has come since must ask again.
    for (Follower* follower : entry.series->followers)
      needs_ -= follower->needed_.erase(entry.place);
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
  Worth worth = retention_of(entry.outcome) == Product::Retention::kLasting ? kSpare : kPassed;
  for (const Follower* follower : entry.series->followers) {
    if (entry.place < follower->position_) continue;
    if (entry.place <= follower->reach_ && !follower->is_idle_) return kAskedFor;
    worth = kAhead;
  }
  return worth;
}

void Cache::reshelve(Entry& entry) {
  if (!entry.finished || entry.holds > 0) return;
  const Worth worth = worth_to_followers(entry);
  const auto needed =
      worth == kPassed ? Product::Retention::kBrief : Product::Retention::kUntilPassed;
  const bool is_kept = retention_of(entry.outcome) >= needed && !entry.series->name.empty();
  if (!is_kept && worth != kAskedFor) {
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
  if (!line_.empty()) line_.begin()->second->wake_({});
}

void Cache::leave_line(const Client& client) {
  const bool was_first = !line_.empty() && line_.begin()->second == &client;
  line_.erase(client.turn_);
  if (was_first && !line_.empty()) line_.begin()->second->wake_({});
}

void Cache::drop_needs(Follower& follower) {
  needs_ -= follower.needed_.size();
  for (const auto& [place, entry] : std::exchange(follower.needed_, {})) {
    --entry->holds;
    reshelve(*entry);
  }
}

}  // namespace sparsefeed::stream
