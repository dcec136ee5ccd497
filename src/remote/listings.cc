#include "remote/listings.h"

namespace sparsefeed::remote {
namespace {

using namespace std::chrono_literals;
using Match = Storage::Match;

// Single calls may name one tile many times a second.
constexpr auto kRecentTime = 1min;

std::string read_all(const DiskCache::Entry& entry) {
  std::string text(entry.size(), '\0');
  entry.open("a listing")->read(0, {reinterpret_cast<uint8_t*>(text.data()), text.size()});
  return text;
}

// What the names of all listings of one bucket, server or repository's revision start with.
std::string label_of(const std::string& endpoint, const Url& url) {
  const std::string place = fmt::format("{} {} {} {}", endpoint, int(url.scheme), url.host,
                                        url.revision.empty() ? "main" : url.revision);
  return sha256_hex(place).substr(0, 16);
}

}  // namespace

std::shared_ptr<const Listings::Run> Listings::start(const Url& pattern, Match match) {
  const std::string key =
      fmt::format("{} {} {}{}", int(match), pattern.names_folder, pattern.text(), pattern.query);
  const std::lock_guard lock(mutex_);
  if (Clock::now() - recent_since_ > kRecentTime) {
    recent_.clear();
    outages_.clear();
    recent_since_ = Clock::now();
  }
  if (const auto recent = recent_.find(key); recent != recent_.end()) return recent->second;
  if (auto other = running_[key].lock(); other && other->is_running()) return other;

  const auto run = std::make_shared<Run>();
  const std::shared_ptr<Run> interest = interest_in(run);
  threads_.post([this, run, pattern, match, key, own = std::weak_ptr(interest)] {
    std::exception_ptr failure;
    try {
      run->result = std::make_shared<FoundListing>(find(pattern, match, *run));
    } catch (const Error& error) {
      failure = std::make_exception_ptr(Error(error.kind(), pattern.text() + ": " + error.what()));
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard inner_lock(mutex_);
    if (running_[key].lock() == own.lock()) running_.erase(key);
    if (match == Match::kExact && !failure) recent_[key] = run;
    run->end(failure);
  });
  running_[key] = interest;
  return interest;
}

FoundListing Listings::find(const Url& pattern, Match match, Run& run) {
  FoundListing found{.endpoint = service_.endpoint()};
  const std::string label = label_of(found.endpoint, pattern);
  found.entry_name = DiskCache::name_for(
      label, fmt::format("{} {}{}", is_glob(pattern, match), pattern.path(), pattern.query),
      "listing");
  std::optional<Listing> earlier = kept(found.entry_name, pattern);
  if (earlier && earlier->is_folder && match != Match::kGlobOrFolder) earlier.reset();

  // With a listing to fall back on, nobody should wait long for a service that is down.
  Connection connection({.timeout = earlier ? timeout_ / 3 : timeout_,
                         .retries = earlier ? 2 : 5,
                         .longest_asked_wait = earlier ? Seconds(5s) : Seconds(10min),
                         .stop = run.stop_token(),
                         .on_wait = [&](const std::string& why) { run.set_hindrance(why); }});
  const auto has_stand_in = [&] {
    if (!earlier && !pattern.is_web()) earlier = kept_elsewhere(label, pattern);
    return earlier.has_value();
  };
  std::string outage = outage_at(pattern.host);
  try {
    if (outage.empty() || !has_stand_in()) {
      outage.clear();
      earlier = Listing::ask(service_, pattern, match, connection);
    }
  } catch (const Setback& setback) {
    outage = setback.what();
    note_outage(pattern.host, outage);
    if (!has_stand_in()) throw;
  }
  static_cast<Listing&>(found) = std::move(*earlier);
  if (!outage.empty()) {
    found.warning = fmt::format("{}: {}, so its files are taken as they were last fetched",
                                pattern.host, outage);
  }
  return found;
}

void Listings::note_outage(const std::string& host, const std::string& cause) {
  if (outage_at(host).empty()) {
    const std::lock_guard lock(index_mutex_);
    index_.clear();  // it is of an earlier outage
  }
  const std::lock_guard lock(mutex_);
  outages_[host] = {Clock::now(), cause};
}

// Why the host failed a moment ago, if it did. A thousand names need not each find that out.
std::string Listings::outage_at(const std::string& host) {
  const std::lock_guard lock(mutex_);
  const auto found = outages_.find(host);
  if (found == outages_.end() || Clock::now() - found->second.first > timeout_ / 6) return "";
  return found->second.second;
}

// A file may have been fetched by a glob, and now be asked for by its name.
std::optional<Listing> Listings::kept_elsewhere(const std::string& label, const Url& url) {
  const std::lock_guard lock(index_mutex_);
  const auto [files, is_new] = index_.try_emplace(label);
  for (const CacheFolder::Item& item : is_new ? cache_.list() : std::vector<CacheFolder::Item>()) {
    if (!item.name.starts_with(label) || !item.name.ends_with(".listing")) continue;
    const Listing listing = kept(item.name, url).value_or(Listing());
    for (const RemoteFile& file : listing.files) files->second[file.url.path()] = file;
  }
  const auto found = files->second.find(url.path());
  if (found == files->second.end()) return std::nullopt;
  Listing listing{{found->second}};
  listing.files[0].url = url;
  return listing;
}

std::optional<Listing> Listings::kept(const std::string& entry_name, const Url& pattern) const {
  try {
    const auto entry = cache_.find(entry_name);
    return entry ? Listing::from_json(read_all(*entry), pattern) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // fetching tells what is wrong with the cache
  }
}

std::shared_ptr<const DiskCache::Entry> Listings::keep(const FoundListing& listing) {
  try {
    const std::string text = listing.to_json();
    auto entry = cache_.find(listing.entry_name);
    if (entry && (!listing.warning.empty() || read_all(*entry) == text)) return entry;
    cache_.remove(listing.entry_name);
    return cache_.put(listing.entry_name,
                      {reinterpret_cast<const uint8_t*>(text.data()), text.size()});
  } catch (const Error&) {
    return nullptr;  // it would only be missed while the service is down
  }
}

void Listings::forget_recent() {
  const std::lock_guard lock(mutex_);
  recent_.clear();
}

}  // namespace sparsefeed::remote
