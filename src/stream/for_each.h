#pragma once

#include <functional>
#include <memory>
#include <string>

#include "stream/job.h"

namespace sparsefeed::stream {

// The same work for each of many files.
struct ForEach {
  // Enough to hide a network filesystem's latency.
  static constexpr size_t kLanes = 16;

  std::string activity;  // for its progress, such as "opening the tiles"
  size_t count = 0;
  size_t lanes = kLanes;  // the most files that are worked on at once
  // It is called for one file until it says kDone, by one thread at a time.
  std::function<WorkState(size_t file)> work;
  // Optional. For a file whose work has thrown, or is left unfinished because an earlier one's has.
  std::function<void(size_t file)> give_up;
  std::function<std::shared_ptr<const Product>()> finish;
};

// Where several files fail, the job throws the first one's error, however the lanes were timed.
Job job_for_each(ForEach each);

}  // namespace sparsefeed::stream
