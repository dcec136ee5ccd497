#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <vector>

namespace sparsefeed::server {

// Knows whether any root holds anything, which an unmounted volume does not. Thread-safe.
class RootWatch {
 public:
  explicit RootWatch(std::vector<std::filesystem::path> roots);

  // As of about a second ago. It never waits for a disk.
  bool has_data() const { return *has_data_; }

 private:
  std::shared_ptr<std::atomic<bool>> has_data_;
};

}  // namespace sparsefeed::server
