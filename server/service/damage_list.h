#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/service/report.h"

namespace sparsefeed::server {

// The damaged files that streams and calls have run into.
class DamageList {
 public:
  // An error, unlike a warning, has no offset.
  void add(const std::string& file, std::optional<uint64_t> offset, const std::string& message);

  std::vector<DamagedFile> files() const;

 private:
  struct Places {
    std::set<uint64_t> offsets;
    std::string message;
  };

  std::map<std::string, Places> files_;
};

}  // namespace sparsefeed::server
