#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/cache_folder.h"
#include "storage/storage.h"

namespace sparsefeed {

// Keeps on disk what takes long to get: a remote file, a file's unpacked contents, or its index.
// The folder is made on first need, is bounded, and may be shared by a user's processes, deleted,
// or left by a kill at any moment. Thread-safe. It must outlive its entries and writers.
class DiskCache {
 public:
  struct Options {
    // "sparsefeed" in XDG_CACHE_HOME or ~/.cache. Empty if neither is known.
    static std::filesystem::path default_folder();

    std::filesystem::path folder = default_folder();
    std::optional<uint64_t> size;  // by default, half of the room on that disk
  };

  // A complete entry. No process evicts it while this lives. Destroying it does no I/O.
  class Entry {
   public:
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    uint64_t size() const { return size_; }

    // Its bytes, under that name. Throws kUnavailable if someone has deleted it.
    std::unique_ptr<File> open(const std::string& file_name) const;

   private:
    friend class DiskCache;

    Entry(DiskCache& cache, std::string name) : cache_(cache), name_(std::move(name)) {}

    DiskCache& cache_;
    std::string name_;
    uint64_t size_ = 0;
  };

  // Writes one entry, which is dropped unless it is committed or resumable. Destroying it does no
  // I/O. Only `write_at`, `read_at` and `discard` are thread-safe.
  class Writer {
   public:
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    ~Writer();

    // Makes room for that many bytes in all, or throws with the sums. It takes `slack` more where
    // that is free, for an entry that will grow.
    void reserve(uint64_t bytes, uint64_t slack = 0);
    // There must be room reserved for them.
    void append(std::span<const uint8_t> bytes);
    void write_at(uint64_t offset, std::span<const uint8_t> bytes) const;
    void read_at(uint64_t offset, std::span<uint8_t> out) const;
    // Has even a resumable entry dropped.
    void discard() { is_discarded_ = true; }

    // The entry is what was appended, or the first `size` bytes.
    std::shared_ptr<const Entry> commit() { return commit(written_); }
    std::shared_ptr<const Entry> commit(uint64_t size);

   private:
    friend class DiskCache;

    Writer(DiskCache& cache, std::string name, std::string subject, Descriptor file);

    std::filesystem::path partial_path() const;
    void throw_if_deleted() const;

    DiskCache& cache_;
    std::string name_;
    std::string subject_;
    Descriptor file_;
    uint64_t reserved_ = 0;
    uint64_t written_ = 0;
    std::atomic<bool> is_discarded_ = false;
  };

  // For one version of a file, wherever it is mounted. `kind` is "unpacked", or ends in "-index".
  static std::string name_for(const ListedFile& file, std::string_view kind);
  // For whatever `identity` tells from all else. The label is for people.
  static std::string name_for(const std::string& label, std::string_view identity,
                              std::string_view kind);

  explicit DiskCache(const Options& options);
  ~DiskCache();

  // Null if there is none.
  std::shared_ptr<const Entry> find(const std::string& name);

  // Null if it has another writer, or has just been finished: call `find` again a little later.
  // Errors name `subject`.
  std::unique_ptr<Writer> begin(const std::string& name, const std::string& subject);

  // Writes a small entry at once. Null where `begin` is.
  std::shared_ptr<const Entry> put(const std::string& name, std::span<const uint8_t> bytes);

  void remove_if_idle(const std::string& name);
  // For an entry that is read once, right after it is found.
  void remove(const std::string& name) const;

  // The folder of the entries, and how much they may take.
  const std::filesystem::path& path() const { return folder_.path(); }
  uint64_t capacity();

  // It grows whenever an entry in use turns out to be gone, so whatever rests on it must be redone.
  uint64_t losses() const { return losses_; }

  std::vector<CacheFolder::Item> list();
  // Removes every entry that no process is using.
  void clear();

  // Waits until all entries that were written here would survive a power cut.
  void flush();

 private:
  class Access;
  struct Janitor;

  std::shared_ptr<Entry> pin(const std::string& name);
  void defer(std::function<void()> chore);
  void seal_from(const std::string& name, uint64_t offset);
  [[noreturn]] void fail_deleted(const std::string& subject);

  std::mutex mutex_;  // guards the one below. Reading an entry does not take it
  CacheFolder folder_;
  std::atomic<uint64_t> losses_ = 0;
  std::atomic<bool> is_closing_ = false;
  std::mutex chores_mutex_;  // guards the one below, and is never held over I/O
  std::vector<std::function<void()>> chores_;
  std::unique_ptr<Janitor> janitor_;
};

}  // namespace sparsefeed
