#pragma once

#include <optional>
#include <string>
#include <vector>

#include "remote/service.h"
#include "storage/storage.h"

namespace sparsefeed::remote {

// The files that one pattern stood for at one time. Patterns match as local ones do.
struct Listing {
  // Throws if there are none.
  static Listing ask(Service& service, const Url& pattern, Storage::Match match,
                     Connection& connection);

  // As the disk cache keeps it. None if the text is not that.
  static std::optional<Listing> from_json(const std::string& text, const Url& pattern);
  std::string to_json() const;

  std::vector<RemoteFile> files;  // sorted by name
  bool is_folder = false;
};

bool is_glob(const Url& pattern, Storage::Match match);

}  // namespace sparsefeed::remote
