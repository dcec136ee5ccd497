#include "server/service/root_watch.h"

#include <pthread.h>

#include <algorithm>
#include <thread>

namespace sparsefeed::server {
namespace {

namespace fs = std::filesystem;

bool holds_anything(const fs::path& root) {
  std::error_code error;
  for (fs::directory_iterator entry(root, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename() != "lost+found") return true;
  }
  // A folder that cannot be listed may still give files by name.
  return error == std::errc::permission_denied;
}

}  // namespace

RootWatch::RootWatch(std::vector<fs::path> roots)
    : has_data_(std::make_shared<std::atomic<bool>>(std::ranges::any_of(roots, holds_anything))) {
  if (roots.empty()) {
    *has_data_ = true;  // they are all remote
    return;
  }
  // Nothing waits for the thread, since a dead mount may hold it for good.
  std::thread([roots = std::move(roots), watched = std::weak_ptr(has_data_)] {
    pthread_setname_np(pthread_self(), "sf-roots");
    for (;;) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      const auto has_data = watched.lock();
      if (!has_data) return;
      *has_data = std::ranges::any_of(roots, holds_anything);
    }
  }).detach();
}

}  // namespace sparsefeed::server
