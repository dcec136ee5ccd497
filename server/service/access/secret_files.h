#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "storage/roots.h"

namespace sparsefeed::server {

// The files that no client may read, even inside a root. Thread-safe.
class SecretFiles final : public Roots::Secrets {
 public:
  // All that is or will be in these folders is secret too. A relative path is ignored.
  explicit SecretFiles(const std::vector<std::filesystem::path>& folders);
  SecretFiles(const SecretFiles&) = delete;
  SecretFiles& operator=(const SecretFiles&) = delete;
  ~SecretFiles() override;

  // Whatever file is at one of these paths, now or later, is a secret under all of its names, and
  // stays one when it is moved away. An empty path is ignored.
  void add(const std::vector<std::filesystem::path>& paths);

  // Looks for files that have come to those paths.
  void refresh() override;

  // Also true of a small file that starts as our tokens or a PEM key do: a copy, or a client's.
  bool contains(const std::filesystem::path& path) const override;

 private:
  using Id = std::pair<dev_t, ino_t>;

  bool knows(const Id& id) const;
  void remember(const std::filesystem::path& path);

  std::vector<std::string> folders_;  // real paths, each with a slash at its end
  mutable std::mutex mutex_;          // guards the rest
  std::set<std::filesystem::path> paths_;
  // Each secret is held open, or its inode's number could pass to a file of data.
  std::map<Id, int> descriptors_;
};

}  // namespace sparsefeed::server
