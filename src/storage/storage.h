#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "base/progress.h"
#include "base/work_state.h"
#include "storage/file.h"

namespace sparsefeed {

// Where files come from: it lists them and opens them. Thread-safe.
class Storage {
 public:
  static constexpr size_t kMaxFiles = 100'000;

  enum class Match : uint8_t {
    kExact,
    kGlob,          // with *, ?, [...] and **
    kGlobOrFolder,  // a folder stands for all files in it, to any depth
  };

  // The search for one pattern. It goes in small steps, so that its caller can take turns with
  // other work, or give up. Not thread-safe.
  class Search {
   public:
    virtual ~Search() = default;

    virtual WorkState advance() = 0;
    // How many files it has found so far.
    virtual size_t count() const = 0;
    // Whether the pattern has turned out to name a folder.
    virtual bool is_folder() const { return false; }
    // While it waits, what holds it up; once it is done, a warning. Mostly empty.
    virtual std::string remark() const { return ""; }
    // Sorted by name. Throws if there are none.
    virtual std::vector<FileLocation> files() const = 0;
  };

  // The bringing of remote files into the disk cache, in the same manner. Not thread-safe.
  class Fetch {
   public:
    virtual ~Fetch() = default;

    virtual WorkState advance() = 0;
    virtual Progress progress() const = 0;
  };

  virtual ~Storage() = default;

  // The storage must outlive the search.
  virtual std::unique_ptr<Search> search(const std::string& pattern, Match match) const = 0;
  // For the files of its searches that are `fetched`, which cannot be opened before.
  virtual std::unique_ptr<Fetch> fetch(std::span<const FileLocation* const> files) const;
  virtual std::unique_ptr<StoredFile> open(const FileLocation& location) const = 0;

  // These two search to the end, and fetch nothing. The files of `expand` come pattern by pattern.
  FileLocation find(const std::string& path) const;
  std::vector<FileLocation> expand(const std::vector<std::string>& patterns) const;
};

// Takes turns until the search or fetch is done, and calls `between` after each other one.
template <class Work>
void run_to_end(Work& work, const std::function<void()>& between = [] {}) {
  for (WorkState state = work.advance(); state != WorkState::kDone; state = work.advance()) {
    between();
    if (state == WorkState::kWaiting) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// A file as it was when it was listed. Nothing stays open between reads, for a stream may have more
// files than the process has descriptors.
struct ListedFile {
  // Opens the file for its stamp.
  static ListedFile at(const Storage& storage, FileLocation location);

  // Throws if the file has changed since it was listed.
  std::unique_ptr<StoredFile> open() const;

  // What this struct takes, with its strings.
  size_t memory_bytes() const;

  const Storage* storage = nullptr;
  FileLocation location;
  StoredFile::Stamp stamp;
  uint64_t id = 0;     // its file_id, where that is needed
  size_t pattern = 0;  // which of its source's named it
};

}  // namespace sparsefeed
