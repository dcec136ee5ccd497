#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "remote/options.h"
#include "remote/url.h"
#include "storage/disk_cache.h"
#include "storage/storage.h"

namespace sparsefeed::remote {

// A storage that takes URLs too. A remote file becomes a local one, in the disk cache. Thread-safe.
// It must outlive its searches, fetches and files.
class UrlStorage final : public Storage {
 public:
  struct Options {
    // The only places that may be asked for. None for a user's own process, which takes any URL.
    std::optional<std::vector<Url>> roots;
    FetchOptions fetch;
    // Whether compressed files are always read through an UnpackedCopy, as streams do.
    bool unpacks_first = false;
  };

  // All that is no URL goes to `local`. It and the cache must outlive this.
  UrlStorage(const Storage& local, DiskCache& cache, Options options);
  ~UrlStorage() override;

  std::unique_ptr<Search> search(const std::string& pattern, Match match) const override;
  std::unique_ptr<Fetch> fetch(std::span<const FileLocation* const> files) const override;
  std::unique_ptr<StoredFile> open(const FileLocation& location) const override;

  struct Shared;

 private:
  const Storage& local_;
  std::unique_ptr<Shared> shared_;
};

}  // namespace sparsefeed::remote
