#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "storage/storage.h"
#include "stream/source.h"

namespace sparsefeed::stream {

using FilesBySource = std::vector<std::vector<ListedFile>>;

// Which files are taken from a folder that a pattern names.
struct FolderRules {
  bool (*is_data)(const std::string& name) = nullptr;
  // Optional. It removes further files by what they hold, and returns a warning if it did.
  std::optional<std::string> (*narrow)(const Storage& storage, const std::string& folder,
                                       std::vector<FileLocation>& files) = nullptr;
  // Goes with `narrow`: whether it could remove a file of that name.
  bool (*may_narrow)(const std::string& name) = nullptr;
};

// Goes through the patterns of all sources in short turns, and then has the remote files fetched.
// Not thread-safe, but for `progress`.
class Lister {
 public:
  struct Request {
    std::vector<Source> sources;
    Storage::Match match = Storage::Match::kGlob;
    FolderRules folders;  // for kGlobOrFolder
    // Optional. Such a file is listed even if it is no longer among a pattern's last ones.
    std::function<bool(const FileLocation&)> was_saved;
  };

  struct Result {
    FilesBySource sources;  // without stamps and ids
    std::vector<std::string> warnings;
  };

  Lister(const Storage& storage, Request request);

  WorkState advance();
  Progress progress() const;

  // Once it is done.
  Result take_result() { return std::move(result_); }

 private:
  struct Pattern {
    size_t source = 0;
    size_t number = 0;  // in its source
    std::vector<FileLocation> files;
    bool needs_narrowing = false;
  };

  WorkState search();
  void take_files(Pattern& pattern, const Storage::Search& search);
  void leave_out_other_extensions(Pattern& pattern);
  WorkState fetch();
  void add_to_result(Pattern& pattern);
  void report(std::optional<Progress> progress);

  const std::string& text_of(const Pattern& pattern) const;
  uint64_t last_of(const Pattern& pattern) const;

  const Storage& storage_;
  const Request request_;
  std::vector<Pattern> patterns_;
  size_t searched_ = 0;
  std::deque<std::unique_ptr<Storage::Search>> searches_;  // for the patterns after those
  size_t listed_ = 0;                                      // by those
  std::unique_ptr<Storage::Fetch> fetch_;
  bool has_fetched_ = false;
  size_t added_ = 0;
  Result result_;

  std::atomic<size_t> found_ = 0;
  mutable std::mutex mutex_;  // guards the one below
  std::optional<Progress> report_;
};

}  // namespace sparsefeed::stream
