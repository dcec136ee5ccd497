#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "storage/storage.h"

namespace sparsefeed {

// The local folders that clients may read, and the only way from a client's path to a real one. A
// relative path is looked up in each root in turn, and a glob in all of them; an absolute one must
// be inside one. Thread-safe.
class Roots final : public Storage {
 public:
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

  std::unique_ptr<Search> search(const std::string& pattern, Match match) const override;
  std::unique_ptr<StoredFile> open(const FileLocation& location) const override;

 private:
  class FolderSearch;

  bool contains(const std::filesystem::path& path) const;
  std::filesystem::path confine(const std::filesystem::path& path, const std::string& name) const;

  std::vector<std::filesystem::path> as_given_;  // made absolute
  std::vector<std::filesystem::path> real_;
  Symlinks symlinks_;
  std::shared_ptr<Secrets> secrets_;  // may be null
};

// All of this machine's files, for commands that run with their user's own rights.
const Storage& local_files();

}  // namespace sparsefeed
