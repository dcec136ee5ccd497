#include "support/memory_storage.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/io_watch.h"

namespace sparsefeed::test {
namespace {

class FinishedSearch final : public Storage::Search {
 public:
  explicit FinishedSearch(std::vector<FileLocation> files) : files_(std::move(files)) {}

  WorkState advance() override { return WorkState::kDone; }
  size_t count() const override { return files_.size(); }
  std::vector<FileLocation> files() const override {
    if (files_.empty()) fail(ErrorKind::kNotFound, "no such file in memory");
    return files_;
  }

 private:
  std::vector<FileLocation> files_;
};

}  // namespace

class MemoryStorage::OpenFile final : public StoredFile {
 public:
  OpenFile(const MemoryStorage& storage, std::string name, Stamp stamp)
      : storage_(storage), name_(std::move(name)), stamp_(stamp) {}

  const std::string& name() const override { return name_; }
  const Stamp& stamp() const override { return stamp_; }
  void read(uint64_t offset, std::span<uint8_t> out) const override {
    storage_.read(name_, offset, out);
  }

 private:
  const MemoryStorage& storage_;
  std::string name_;
  Stamp stamp_;
};

void MemoryStorage::put(const std::string& name, Bytes bytes) {
  const std::lock_guard lock(mutex_);
  files_[name].bytes = std::move(bytes);
  ++files_[name].version;
}

void MemoryStorage::fail_reads(const std::string& name, uint64_t offset) {
  const std::lock_guard lock(mutex_);
  files_.at(name).fails_from = offset;
}

void MemoryStorage::stall_reads(const std::string& name, uint64_t offset) {
  const std::lock_guard lock(mutex_);
  files_.at(name).stalls_from = offset;
}

void MemoryStorage::heal(const std::string& name) {
  const std::lock_guard lock(mutex_);
  files_.at(name).fails_from = files_.at(name).stalls_from = UINT64_MAX;
  changed_.notify_all();
}

void MemoryStorage::wait_for_stalled_read() const {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return stalled_ > 0; });
}

uint64_t MemoryStorage::bytes_read() const {
  const std::lock_guard lock(mutex_);
  return bytes_read_;
}

ListedFile MemoryStorage::listed(const std::string& name) const {
  ListedFile file = ListedFile::at(*this, find(name));
  file.id = file_id(*file.open());
  return file;
}

std::unique_ptr<Storage::Search> MemoryStorage::search(const std::string& pattern,
                                                       Match match) const {
  const std::lock_guard lock(mutex_);
  std::vector<FileLocation> found;
  for (const auto& [name, file] : files_) {
    if (name == pattern ||
        (match != Match::kExact && ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0))
      found.push_back({name, name});
  }
  return std::make_unique<FinishedSearch>(std::move(found));
}

std::unique_ptr<StoredFile> MemoryStorage::open(const FileLocation& location) const {
  const std::lock_guard lock(mutex_);
  const Stored& file = files_.at(location.name);
  return std::make_unique<OpenFile>(*this, location.name,
                                    StoredFile::Stamp{1, file.bytes.size(), file.version});
}

void MemoryStorage::read(const std::string& name, uint64_t offset, std::span<uint8_t> out) const {
  const IoWatch::Scope watched(name);
  std::unique_lock lock(mutex_);
  const Stored& file = files_.at(name);
  const uint64_t end = offset + out.size();
  if (end > file.stalls_from) {
    ++stalled_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return end <= file.stalls_from; });
    --stalled_;
  }
  if (end > file.fails_from) fail_errno(EIO, name, "cannot read");
  if (end > file.bytes.size()) fail_changed(name);
  std::copy_n(file.bytes.data() + offset, out.size(), out.data());
  bytes_read_ += out.size();
}

}  // namespace sparsefeed::test
