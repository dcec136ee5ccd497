#include "storage/storage.h"

#include <algorithm>

#include "base/error.h"

namespace sparsefeed {
namespace {

std::vector<FileLocation> run(const std::unique_ptr<Storage::Search>& search) {
  run_to_end(*search);
  return search->files();
}

}  // namespace

std::unique_ptr<Storage::Fetch> Storage::fetch(std::span<const FileLocation* const> files) const {
  fail(ErrorKind::kInternal, "{}: this storage has no remote files", files.front()->name);
}

FileLocation Storage::find(const std::string& path) const {
  return run(search(path, Match::kExact)).front();
}

std::vector<FileLocation> Storage::expand(const std::vector<std::string>& patterns) const {
  if (patterns.empty()) fail(ErrorKind::kInvalidArgument, "no files were named");
  std::vector<FileLocation> files;
  for (const std::string& pattern : patterns) {
    std::ranges::move(run(search(pattern, Match::kGlob)), std::back_inserter(files));
    if (files.size() > kMaxFiles)
      fail(ErrorKind::kLimit, "the patterns name more than {} files", kMaxFiles);
  }
  return files;
}

ListedFile ListedFile::at(const Storage& storage, FileLocation location) {
  const StoredFile::Stamp stamp = storage.open(location)->stamp();
  return {&storage, std::move(location), stamp};
}

std::unique_ptr<StoredFile> ListedFile::open() const {
  std::unique_ptr<StoredFile> file = storage->open(location);
  const StoredFile::Stamp& now = file->stamp();
  if (now != stamp && (!now.has_size_and_time_of(stamp) || file_id(*file) != id))
    fail_changed(location.name);
  return file;
}

size_t ListedFile::memory_bytes() const {
  // A path also keeps each of its parts as a path.
  constexpr size_t kBytesPerPart = 48;
  constexpr size_t kBytesOfRemote = 1024;
  const std::string& path = location.path.native();
  return sizeof(*this) + (location.fetched ? kBytesOfRemote : 0) + location.name.size() +
         2 * path.size() + kBytesPerPart * (1 + std::ranges::count(path, '/'));
}

}  // namespace sparsefeed
