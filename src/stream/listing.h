// The first steps of opening: from patterns to files with their stamps and ids.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "storage/storage.h"
#include "stream/opening.h"
#include "stream/source.h"

namespace sparsefeed::stream {

using FilesBySource = std::vector<std::vector<ListedFile>>;

// Equal only for the same versions of the same files, under the same names and in the same order.
std::string files_key(const FilesBySource& sources);

// The memory that they take, roughly.
size_t bytes_of(const FilesBySource& sources);

// All the sources' files in a row.
std::vector<const ListedFile*> all_files(const FilesBySource& sources);

// Which files are taken from a folder that a pattern names.
struct FolderRules {
  bool (*is_data)(const std::string& name) = nullptr;
  // Optional. It removes further files by what they hold, and returns a warning if it did.
  std::optional<std::string> (*narrow)(const Storage& storage, const std::string& folder,
                                       std::vector<FileLocation>& files) = nullptr;
};

// `then` is given a function, for a worker to call, that returns the files as they were listed. It
// is also given the listing's warnings.
using AfterListing =
    std::function<NextStep(std::function<FilesBySource()>, const std::vector<std::string>&)>;

// Each stream lists and stamps its files anew. Their ids, which take reading, are shared.
// A file that `was_saved` is listed even if it is no longer among a pattern's last ones. Without
// `folders.is_data`, no pattern may name a folder.
Step identify_files(const Storage& storage, std::vector<Source> sources, FolderRules folders,
                    std::function<bool(const FileLocation&)> was_saved, AfterListing then);

}  // namespace sparsefeed::stream
