#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace sparsefeed {

// The disk cache's folder, and how processes share it: what is in use, how full it is, and what
// goes to make room. Only locks say that something is in use, so a killed process leaves no claim
// behind. docs/architecture.md has the layout. Not thread-safe.
class CacheFolder {
 public:
  // An entry has this after its name until it is complete, and its writer holds a flock on it.
  static constexpr std::string_view kPartial = ".partial";

  // The kind of entry whose partial file outlasts its writer, so that a fetch can go on.
  static constexpr std::string_view kFetched = "fetched";
  // The same, for files of which a stream may have very many.
  static constexpr std::string_view kSmallFetched = "small.fetched";
  static bool is_resumable(std::string_view name);

  struct Item {
    std::string name;
    uint64_t bytes = 0;
    int64_t last_used_ns = 0;  // since 1970
    bool in_use = false;
  };

  // With no `size` it may take half of the room that its disk has for it.
  CacheFolder(const std::filesystem::path& root, std::optional<uint64_t> size);

  // Where the entries of a cache with that root are. The name is the version of their layout.
  static std::filesystem::path entries_in(const std::filesystem::path& root) { return root / "v1"; }

  // These two touch no file, so any thread may call them.
  const std::filesystem::path& path() const { return path_; }
  [[noreturn]] void fail_io(int error_number, std::string_view action) const;

  bool exists() const;

  // Makes the folder if need be, also if it was deleted. All that is below needs this first.
  void attach();

  uint64_t capacity();

  // No process removes an entry while it is pinned. It need not exist yet.
  void pin(const std::string& name);
  void unpin(const std::string& name);

  // Opens an entry's partial file, locked, and empty unless it is resumable. None if the entry has
  // a writer, or is complete.
  Descriptor claim(const std::string& name);

  // Grows a partial entry from `size` to at least `least` bytes, removing idle entries if need be,
  // and to `wish` where that removes none. Returns its new size, or throws with the sums.
  uint64_t grow(const Descriptor& file, uint64_t size, uint64_t least, uint64_t wish,
                const std::string& subject);
  void shrink(const Descriptor& file, uint64_t size, uint64_t to);
  // Gives a partial entry its name.
  void publish(const std::string& name);

  // Least recently used first.
  std::vector<Item> list();
  void remove_if_idle(const std::string& name);
  // Removes every idle entry.
  void clear();

 private:
  class Ledger;

  bool lock_byte(int64_t offset, short type, bool wait) const;
  bool is_in_use(const std::string& name, bool remove_if_idle);
  uint64_t free_bytes() const;
  std::vector<Item> scan();
  uint64_t make_room(uint64_t size, uint64_t least, const std::string& subject);

  const std::filesystem::path root_;
  const std::filesystem::path path_;
  const std::optional<uint64_t> size_;
  std::optional<uint64_t> capacity_;  // none until the folder has been counted
  Descriptor locks_;
  std::map<std::string, size_t> pins_;
  std::map<int64_t, size_t> locked_;  // how many pins each byte of the lock file stands for
};

uint64_t bytes_of(const std::vector<CacheFolder::Item>& items);

}  // namespace sparsefeed
