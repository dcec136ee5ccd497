#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "remote/background.h"
#include "remote/listing.h"
#include "storage/disk_cache.h"

namespace sparsefeed::remote {

// A listing, with what the disk cache needs to keep it.
struct FoundListing : Listing {
  std::string endpoint;
  std::string entry_name;
  std::string warning;  // says so if it is an earlier one, since the service is down
};

// Lists one service's patterns in the background. Those who ask at the same time share an answer,
// which spares the service's rate limit when a job's ranks start. While the service is down, the
// last listing that was kept stands in. Thread-safe.
class Listings {
 public:
  struct Run : BackgroundWork {
    std::shared_ptr<const FoundListing> result;  // once it is done
  };

  Listings(Service& service, DiskCache& cache, Seconds timeout)
      : service_(service), cache_(cache), timeout_(timeout) {}

  // It touches no file and no socket.
  std::shared_ptr<const Run> start(const Url& pattern, Storage::Match match);

  // Keeps a listing whose files have been fetched, and pins it. Null if the cache will not have it.
  std::shared_ptr<const DiskCache::Entry> keep(const FoundListing& listing);

  // Makes the next single call ask again.
  void forget_recent();

 private:
  using Clock = std::chrono::steady_clock;

  FoundListing find(const Url& pattern, Storage::Match match, Run& run);
  std::optional<Listing> kept(const std::string& entry_name, const Url& pattern) const;
  void note_outage(const std::string& host, const std::string& cause);
  std::string outage_at(const std::string& host);
  std::optional<Listing> kept_elsewhere(const std::string& label, const Url& url);

  Service& service_;
  DiskCache& cache_;
  const Seconds timeout_;
  std::mutex mutex_;  // guards the four below
  std::map<std::string, std::weak_ptr<Run>> running_;
  std::map<std::string, std::shared_ptr<Run>> recent_;
  Clock::time_point recent_since_;
  std::map<std::string, std::pair<Clock::time_point, std::string>> outages_;  // by host
  std::mutex index_mutex_;  // guards the one below, also while it is read from the disk
  // During an outage, all files of the kept listings, by their label and then their path.
  std::map<std::string, std::map<std::string, RemoteFile>> index_;
  BackgroundThreads threads_{16};
};

}  // namespace sparsefeed::remote
