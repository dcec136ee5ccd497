#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "storage/file.h"

namespace sparsefeed {

// The folders that clients may read, and the only way from a client's path to a real one.
// Thread-safe.
class Roots {
 public:
  static constexpr size_t kMaxFiles = 100'000;
  static constexpr size_t kMaxPatternBytes = 4096;

  // Whether a symlink inside a root may lead out of all of them.
  enum class Symlinks { kConfined, kFollowed };

  // Files that are kept from clients: a glob passes over them, and naming one is an error.
  class Secrets {
   public:
    virtual ~Secrets() = default;

    // Called before each search, from any thread.
    virtual void refresh() = 0;
    virtual bool contains(const std::filesystem::path& path) const = 0;
  };

  // Throws unless every folder exists.
  explicit Roots(const std::vector<std::filesystem::path>& folders,
                 Symlinks symlinks = Symlinks::kConfined,
                 std::shared_ptr<Secrets> secrets = nullptr);

  // One file. A relative path is looked up in each root in turn; an absolute one must be inside
  // one.
  FileLocation find(const std::string& path) const;

  // The files that each path or glob (*, ?, [...], **) names, pattern by pattern and then sorted
  // by name. A glob looks in all roots. A pattern that names nothing is an error.
  std::vector<FileLocation> expand(const std::vector<std::string>& patterns) const;

  // The same, one by one with the number of its pattern.
  void expand(const std::vector<std::string>& patterns,
              const std::function<void(FileLocation, size_t)>& take) const;

 private:
  class Search;

  std::vector<FileLocation> search(const std::string& pattern, bool wildcards) const;
  bool contains(const std::filesystem::path& path) const;
  std::filesystem::path confine(const std::filesystem::path& path, const std::string& name) const;

  std::vector<std::filesystem::path> as_given_;  // made absolute
  std::vector<std::filesystem::path> real_;
  Symlinks symlinks_;
  std::shared_ptr<Secrets> secrets_;  // may be null
};

}  // namespace sparsefeed
