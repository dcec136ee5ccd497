#pragma once

#include <chrono>
#include <filesystem>

#include "offline/json.h"
#include "offline/terminal.h"

namespace sparsefeed::offline {

// The file in which a run saves its state, and the time that the run has taken. A sitting is one
// process's share of the run. Not thread-safe.
class Checkpoint {
 public:
  // Begins a sitting, from what `file` holds if it exists. A file of another `version` is deleted,
  // with a warning. Throws if the file is damaged.
  Checkpoint(std::filesystem::path file, int version, Terminal& terminal);

  // What was saved last, or null.
  const Json& state() const { return contents_.at("state"); }
  void save(Json state);

  // The report's "time", for a run that ends now.
  Json times() const;

 private:
  using Clock = std::chrono::steady_clock;

  double seconds() const;

  std::filesystem::path file_;
  int version_;
  Json contents_;
  double earlier_seconds_ = 0;
  Clock::time_point began_ = Clock::now();
};

}  // namespace sparsefeed::offline
