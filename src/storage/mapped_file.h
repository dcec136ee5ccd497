#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <memory>
#include <string>

#include "base/io_watch.h"
#include "storage/file.h"

namespace sparsefeed {

// A file in the address space, for picking scattered bytes without copying all that lies between.
//
// If the file shrinks or its disk fails, touching it raises SIGBUS. The first mapping installs a
// handler, which turns the whole file into zeros and marks it as broken. Signals with any other
// cause go where they went before. Thread-safe. It holds no descriptor.
class MappedFile {
 public:
  // What the kernel fetches for a page that is not in its cache.
  enum class Fetch { kAhead, kOnlyThatPage };

  // False on network and FUSE filesystems, where a fault may hang or a mapping go stale.
  static bool suits(const DiskFile& file);
  // Null if the system refuses.
  static std::shared_ptr<const MappedFile> map(const DiskFile& file);

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const DiskFile::Stamp& stamp() const { return stamp_; }
  bool is_broken() const { return is_broken_; }
  // The most that the kernel needs for its page tables.
  uint64_t overhead() const;

  // Calls `copy` with the file's first byte, and throws if the file is broken afterwards. The bytes
  // can change at any moment, so check what was copied and not what is there.
  void read(Fetch fetch, const auto& copy) const {
    const Visit visit(*this);
    copy(static_cast<const uint8_t*>(fetch == Fetch::kAhead ? ahead_ : page_by_page_));
    throw_if_broken();
  }

 private:
  // Tells the handler which file this thread is touching.
  class Visit {
   public:
    explicit Visit(const MappedFile& file);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit();

   private:
    IoWatch::Scope watched_;
  };

  explicit MappedFile(const DiskFile& file);

  static void on_bus_error(int signal, siginfo_t* info, void* context);
  bool replace_with_zeros(const void* fault) const;
  void throw_if_broken() const;

  std::string name_;
  DiskFile::Stamp stamp_;
  // Advice on fetching holds for a whole mapping, so there are two.
  void* ahead_;
  void* page_by_page_;
  mutable std::atomic<bool> is_broken_ = false;
};

}  // namespace sparsefeed
