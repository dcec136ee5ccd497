#include "remote/url_storage.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/size_text.h"
#include "base/url_text.h"
#include "remote/download_set.h"
#include "remote/listings.h"
#include "storage/extensions.h"
#include "storage/unpacking.h"

namespace sparsefeed::remote {
namespace {

// Finds an object by its key for as long as someone else holds it. Thread-safe.
template <class T>
class Registry {
 public:
  // `choose` is given the one that there is, or null, and returns the one to use.
  std::shared_ptr<T> obtain(const std::string& key, const auto& choose) {
    const std::lock_guard lock(mutex_);
    if (known_.size() >= next_sweep_) {
      std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * known_.size() + 16;
    }
    std::shared_ptr<T> chosen = choose(known_[key].lock());
    known_[key] = chosen;
    return chosen;
  }

 private:
  std::mutex mutex_;  // guards the rest
  std::map<std::string, std::weak_ptr<T>> known_;
  size_t next_sweep_ = 0;
};

struct Provider {
  Provider(std::unique_ptr<Service> made, DiskCache& cache, Seconds timeout)
      : service(std::move(made)), listings(*service, cache, timeout) {}

  std::unique_ptr<Service> service;
  Listings listings;
};

// What the files of one search have in common.
struct Origin {
  Provider& provider;
  std::shared_ptr<const FoundListing> listing;
  std::shared_ptr<const DiskCache::Entry> kept;  // pinned, so that it outlasts its files
};

struct FoundFile final : FetchedFile {
  FoundFile(std::shared_ptr<Origin> from, const RemoteFile& listed, std::shared_ptr<CachedCopy> its)
      : origin(std::move(from)), file(listed), copy(std::move(its)) {}

  const StoredFile::Stamp& stamp() const override { return copy->stamp(); }
  std::unique_ptr<StoredFile> open(const FileLocation& location) const override {
    return copy->open(location);
  }
  void note_unpacked(const FileLocation& location, const std::string& entry_name) const override {
    copy->note_unpacked(location, entry_name);
  }

  std::shared_ptr<Origin> origin;
  const RemoteFile& file;  // in the origin's listing
  std::shared_ptr<CachedCopy> copy;
};

}  // namespace

struct UrlStorage::Shared {
  // Twice what one stream may take, and eight times the default.
  static constexpr size_t kMostThreads = 2 * FetchOptions::kMostConnections;

  Shared(DiskCache& disk, Options given) : cache(disk), options(std::move(given)) {}

  Provider& provider_of(const Url& url) {
    return url.is_web() ? web : url.scheme == Url::Scheme::kS3 ? s3 : hub;
  }

  bool allows(const Url& url) const {
    const auto holds_it = [&](const Url& root) { return url.is_within(root); };
    return !options.roots || std::ranges::any_of(*options.roots, holds_it);
  }

  DiskCache& cache;
  const Options options;
  Provider s3{make_s3(), cache, options.fetch.timeout};
  Provider hub{make_hub(), cache, options.fetch.timeout};
  Provider web{make_web(), cache, options.fetch.timeout};
  // Streams share a file's copy, so that none keeps the whole after another has unpacked it.
  Registry<CachedCopy> copies;
  Registry<DownloadSet> downloads;
  BackgroundThreads threads{kMostThreads};
};

namespace {

class UrlSearch final : public Storage::Search {
 public:
  UrlSearch(UrlStorage::Shared& shared, const Url& pattern, Storage::Match match)
      : shared_(shared),
        provider_(shared.provider_of(pattern)),
        pattern_(pattern.text()),
        run_(provider_.listings.start(pattern, match)) {}

  WorkState advance() override {
    if (!run_->is_done()) return WorkState::kWaiting;
    listing_ = run_->result;
    return WorkState::kDone;
  }

  size_t count() const override { return listing_ ? listing_->files.size() : 0; }
  bool is_folder() const override { return listing_->is_folder; }
  std::string remark() const override { return listing_ ? listing_->warning : run_->hindrance(); }

  std::vector<FileLocation> files() const override {
    const auto origin = std::make_shared<Origin>(Origin{provider_, listing_});
    std::vector<FileLocation> files;
    for (const RemoteFile& file : listing_->files) {
      // A root's own name may hold a wildcard, and match more than itself.
      if (!shared_.allows(file.url)) continue;
      const std::string name = CachedCopy::name_for(file, listing_->endpoint);
      const auto copy = shared_.copies.obtain(name, [&](std::shared_ptr<CachedCopy> known) {
        return known ? known
                     : std::make_shared<CachedCopy>(shared_.cache, name, file.size,
                                                    shared_.options.unpacks_first);
      });
      files.push_back({.name = file.url.text(),
                       .path = copy->path(),
                       .fetched = std::make_shared<FoundFile>(origin, file, copy)});
    }
    if (files.empty()) fail(ErrorKind::kNotFound, "{}: no file matches", pattern_);
    return files;
  }

 private:
  UrlStorage::Shared& shared_;
  Provider& provider_;
  const std::string pattern_;
  const std::shared_ptr<const Listings::Run> run_;
  std::shared_ptr<const FoundListing> listing_;
};

class UrlFetch final : public Storage::Fetch {
 public:
  UrlFetch(UrlStorage::Shared& shared, std::span<const FileLocation* const> files)
      : shared_(shared) {
    std::set<const void*> seen;
    for (const FileLocation* location : files) {
      const auto found = std::static_pointer_cast<const FoundFile>(location->fetched);
      if (seen.insert(found->copy.get()).second) files_.push_back(found);
      if (seen.insert(found->origin.get()).second) origins_.push_back(found->origin);
    }
  }

  WorkState advance() override {
    if (looked_at_ < files_.size()) {
      const FoundFile& found = *files_[looked_at_++];
      if (!found.copy->find())
        missing_.push_back({found.origin->provider.service.get(), found.file, found.copy});
    } else if (!missing_.empty()) {
      require_room();
      join_download();
    } else if (download_ && !is_downloaded()) {
      return WorkState::kWaiting;
    } else if (!origins_.empty()) {
      Origin& origin = *origins_.back();
      origin.kept = origin.provider.listings.keep(*origin.listing);
      origins_.pop_back();
    } else {
      return WorkState::kDone;
    }
    return WorkState::kUnfinished;
  }

  Progress progress() const override {
    if (download_) return download_->progress();
    return {"looking in the disk cache", looked_at_, files_.size()};
  }

 private:
  // Files that cannot all fit must evict nothing, and nobody should wait hours to be told.
  void require_room() const {
    uint64_t bytes = 0;
    uint64_t unpacking = 0;  // a file is there twice while it is unpacked
    for (const auto& found : files_) {
      const uint64_t size = std::min(found->file.size, UINT64_MAX / 2 / files_.size());
      bytes += size;
      if (shared_.options.unpacks_first && size > Unpacking::kSmallBytes &&
          is_named_as_compressed(found->file.url.path()))
        unpacking = std::max(unpacking, size);
    }
    bytes += unpacking;
    if (bytes <= shared_.cache.capacity()) return;
    fail(ErrorKind::kLimit,
         "{}{}: fetching needs at least {} in the disk cache {}, which may hold {}; raise "
         "--cache-size, or "
         "choose a larger disk with --cache-dir",
         files_.front()->file.url.text(),
         files_.size() > 1 ? fmt::format(" and {} more", files_.size() - 1) : "", size_text(bytes),
         shared_.cache.path().parent_path().string(), size_text(shared_.cache.capacity()));
  }

  // The key is of all the files, so that a rank which comes late finds the others' download.
  void join_download() {
    std::string names;
    for (const auto& found : files_) names += found->copy->name();
    download_ =
        shared_.downloads.obtain(sha256_hex(names), [&](std::shared_ptr<DownloadSet> known) {
          if (known && known->is_running()) return known;
          return DownloadSet::start(std::move(missing_), shared_.cache, shared_.options.fetch,
                                    shared_.threads);
        });
    missing_.clear();
  }

  bool is_downloaded() {
    try {
      return download_->is_done();
    } catch (const Error&) {
      for (const auto& origin : origins_) origin->provider.listings.forget_recent();
      throw;
    }
  }

  UrlStorage::Shared& shared_;
  std::vector<std::shared_ptr<const FoundFile>> files_;
  std::vector<std::shared_ptr<Origin>> origins_;
  size_t looked_at_ = 0;
  std::vector<Wanted> missing_;
  std::shared_ptr<DownloadSet> download_;
};

}  // namespace

UrlStorage::UrlStorage(const Storage& local, DiskCache& cache, Options options)
    : local_(local), shared_(std::make_unique<Shared>(cache, std::move(options))) {}

UrlStorage::~UrlStorage() = default;

std::unique_ptr<Storage::Search> UrlStorage::search(const std::string& pattern, Match match) const {
  if (!is_url(pattern)) return local_.search(pattern, match);
  const Url url = Url::parse(pattern);
  if (!shared_->allows(url)) {
    fail(ErrorKind::kForbidden, "{}: outside the server's roots; add its place with --root",
         url.text());
  }
  // A query could tell the root's server to fetch or redirect to anything.
  if (shared_->options.roots && !url.query.empty()) {
    fail(ErrorKind::kForbidden, "{}: a shared server takes no URL with a query; leave out the ?",
         url.text());
  }
  return std::make_unique<UrlSearch>(*shared_, url, match);
}

std::unique_ptr<Storage::Fetch> UrlStorage::fetch(
    std::span<const FileLocation* const> files) const {
  return std::make_unique<UrlFetch>(*shared_, files);
}

std::unique_ptr<StoredFile> UrlStorage::open(const FileLocation& location) const {
  return local_.open(location);
}

}  // namespace sparsefeed::remote
