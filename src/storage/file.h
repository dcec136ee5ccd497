#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace sparsefeed {

class FetchedFile;

// A file's real path, and the name that its user knows it by.
struct FileLocation {
  std::string name;
  std::filesystem::path path;
  // The path was checked and has no symlinks, so one that it has gained since must not be followed.
  bool is_confined = false;
  // Null for a local file. A remote one has its path in the disk cache, once it is fetched.
  std::shared_ptr<const FetchedFile> fetched;
};

// Bytes that can be read at an offset, and whose end may not be known until it is reached.
// Thread-safe.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual const std::string& name() const = 0;

  // The lesser of the size and `limit`.
  virtual uint64_t size_up_to(uint64_t limit) const = 0;

  // Fills `out` or throws: there are no short reads.
  virtual void read(uint64_t offset, std::span<uint8_t> out) const = 0;
};

class File : public ByteSource {
 public:
  virtual uint64_t size() const = 0;

  uint64_t size_up_to(uint64_t limit) const final { return limit < size() ? limit : size(); }
};

// A File over bytes that outlive it.
class BorrowedFile final : public File {
 public:
  BorrowedFile(std::string name, std::span<const uint8_t> bytes)
      : name_(std::move(name)), bytes_(bytes) {}

  const std::string& name() const override { return name_; }
  uint64_t size() const override { return bytes_.size(); }
  void read(uint64_t offset, std::span<uint8_t> out) const override;

 private:
  std::string name_;
  std::span<const uint8_t> bytes_;
};

// A File that a Storage has opened.
class StoredFile : public File {
 public:
  // What tells one version of a file from another without reading it.
  struct Stamp {
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t modified_ns = 0;

    // On FUSE an inode's number may change at any time.
    bool has_size_and_time_of(const Stamp& other) const {
      return size == other.size && modified_ns == other.modified_ns;
    }

    bool operator==(const Stamp&) const = default;
  };

  // As it was on opening.
  virtual const Stamp& stamp() const = 0;

  uint64_t size() const final { return stamp().size; }
};

// What stands behind a remote file's location. Thread-safe.
class FetchedFile {
 public:
  virtual ~FetchedFile() = default;

  // Of the remote file. Its copy on the disk is longer.
  virtual const StoredFile::Stamp& stamp() const = 0;
  virtual std::unique_ptr<StoredFile> open(const FileLocation& location) const = 0;
  // Says that the disk cache has its contents unpacked, under that name.
  virtual void note_unpacked(const FileLocation& location, const std::string& entry_name) const = 0;
};

// An open regular file, read with pread.
class DiskFile final : public StoredFile {
 public:
  explicit DiskFile(const FileLocation& location);
  DiskFile(const DiskFile&) = delete;
  DiskFile& operator=(const DiskFile&) = delete;
  ~DiskFile() override;

  const std::string& name() const override { return name_; }
  const Stamp& stamp() const override { return stamp_; }
  int descriptor() const { return descriptor_; }

  // An I/O error is retried a few times before it is thrown.
  void read(uint64_t offset, std::span<uint8_t> out) const override;

 private:
  std::string name_;
  int descriptor_ = -1;
  Stamp stamp_;
};

[[noreturn]] void fail_changed(const std::string& name);

inline constexpr uint64_t kIdentifyingBytes = 64 << 10;

// Identifies a file by its size and that many bytes at each end, wherever it is mounted.
uint64_t file_id(const File& file);

}  // namespace sparsefeed
