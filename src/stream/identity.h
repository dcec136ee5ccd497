#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace sparsefeed::stream {

// All that a stream's order depends on. With a cursor, it is what a trainer saves.
struct Identity {
  struct File {
    uint64_t id = 0;
    std::string name;  // empty in a state that has no names
  };

  uint32_t order_version = 0;
  std::map<std::string, std::string> settings;  // in clear, so that a mismatch can be named
  std::vector<std::vector<File>> files;         // per source
  // Not saved: it lets one running server see that a file has changed since an earlier call.
  std::vector<uint64_t> witness;

  // Throws, naming the first difference, unless `saved` has this version and these settings.
  void require_settings_of(const Identity& saved) const;
};

}  // namespace sparsefeed::stream
