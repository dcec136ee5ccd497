#include "remote/download_set.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace sparsefeed::remote {

std::shared_ptr<DownloadSet> DownloadSet::start(std::vector<Wanted> files, DiskCache& cache,
                                                const FetchOptions& options,
                                                BackgroundThreads& threads) {
  const auto set = std::make_shared<DownloadSet>(std::move(files), cache, options);
  std::shared_ptr<DownloadSet> interest = interest_in(set);
  const uint64_t runs =
      set->files_.size() + set->total_bytes_ / (Download::kShortestRun * PartialCopy::kPieceBytes);
  for (uint64_t i = 0; i < std::min<uint64_t>(options.connections, runs); ++i)
    threads.post([set] { set->run(); });
  return interest;
}

DownloadSet::DownloadSet(std::vector<Wanted> files, DiskCache& cache, const FetchOptions& options)
    : files_(std::move(files)), cache_(cache), options_(options) {
  for (const Wanted& wanted : files_) total_bytes_ += wanted.file.size;
}

void DownloadSet::run() {
  constexpr int kRetries = 10;  // about two minutes
  try {
    Download::Worker worker{
        Connection({.timeout = options_.timeout,
                    .retries = kRetries,
                    .stop = stop_token(),
                    .on_wait = [this](const std::string& why) { set_hindrance(why); }})};
    while (!stop_token().stop_requested()) {
      if (!work_once(worker)) end();
    }
  } catch (...) {
    end(std::current_exception());
  }
}

// False once all files are there.
bool DownloadSet::work_once(Download::Worker& worker) {
  std::unique_lock lock(mutex_);
  const uint64_t seen = changes_;
  const std::vector<std::shared_ptr<Download>> downloads = under_way_;
  lock.unlock();
  for (const std::shared_ptr<Download>& download : downloads) {
    const WorkState state = download->work(worker);
    if (state == WorkState::kWaiting) continue;
    lock.lock();
    if (state == WorkState::kDone) {
      finished_bytes_ += download->size();
      std::erase(under_way_, download);
    }
    ++changes_;
    changed_.notify_all();
    return true;
  }
  lock.lock();
  if (changes_ != seen) return true;
  if (begun_ < files_.size() && under_way_.size() < 2 * options_.connections) {
    under_way_.push_back(
        std::make_shared<Download>(files_[begun_++], cache_, options_.connections));
    ++changes_;
    return true;
  }
  if (under_way_.empty()) return false;
  // Nothing announces that another process is done, or that a piece of a run can be hashed.
  changed_.wait_for(lock, stop_token(), std::chrono::milliseconds(100),
                    [&] { return changes_ != seen; });
  return true;
}

Progress DownloadSet::progress() const {
  Progress progress{"waiting for other streams' fetches", 0, total_bytes_, Progress::Unit::kBytes};
  const std::string why = hindrance();
  const std::lock_guard lock(mutex_);
  progress.done = finished_bytes_;
  for (const auto& download : under_way_) progress.done += download->bytes_done();
  if (begun_ == 0) return progress;
  if (under_way_.empty()) {
    progress.activity = "fetching";
    return progress;
  }
  const Download& first = *under_way_.front();
  const size_t more = files_.size() - begun_ + under_way_.size() - 1;
  progress.activity = fmt::format("{} {}{}{}",
                                  first.is_another_process_at_it()
                                      ? "waiting while another stream or process fetches"
                                      : "fetching",
                                  first.name(), more > 0 ? fmt::format(" and {} more", more) : "",
                                  why.empty() ? "" : " (" + why + ")");
  return progress;
}

}  // namespace sparsefeed::remote
