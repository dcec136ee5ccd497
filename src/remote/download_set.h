#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "base/progress.h"
#include "remote/background.h"
#include "remote/download.h"
#include "remote/options.h"

namespace sparsefeed::remote {

// Fetches files in their order, with one thread for each connection. A thread that finds nothing
// to do on the files under way begins the next. The first failure ends all. Thread-safe.
class DownloadSet final : public BackgroundWork {
 public:
  // It is called off when the pointer's last copy is gone.
  static std::shared_ptr<DownloadSet> start(std::vector<Wanted> files, DiskCache& cache,
                                            const FetchOptions& options,
                                            BackgroundThreads& threads);

  DownloadSet(std::vector<Wanted> files, DiskCache& cache, const FetchOptions& options);

  Progress progress() const;

 private:
  void run();
  bool work_once(Download::Worker& worker);

  const std::vector<Wanted> files_;
  DiskCache& cache_;
  const FetchOptions options_;
  uint64_t total_bytes_ = 0;

  std::condition_variable_any changed_;
  mutable std::mutex mutex_;  // guards the rest
  std::vector<std::shared_ptr<Download>> under_way_;
  size_t begun_ = 0;
  uint64_t finished_bytes_ = 0;
  uint64_t changes_ = 0;
};

}  // namespace sparsefeed::remote
