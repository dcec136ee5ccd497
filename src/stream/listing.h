// The first steps of opening: from patterns to files with their stamps and ids.
#pragma once

#include <functional>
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

// Whether a file of that name is taken from a folder that a pattern names.
using NameTest = bool (*)(const std::string& name);

// `then` is given a function, for a worker to call, that returns the files as they were listed. It
// is also given the listing's warnings.
using AfterListing =
    std::function<NextStep(std::function<FilesBySource()>, const std::vector<std::string>&)>;

// Each stream lists and stamps its files anew. Their ids, which take reading, are shared.
// A file that `was_saved` is listed even if it is no longer among a pattern's last ones. Without
// `is_data`, no pattern may name a folder.
Step identify_files(const Storage& storage, std::vector<Source> sources, NameTest is_data,
                    std::function<bool(const FileLocation&)> was_saved, AfterListing then);

}  // namespace sparsefeed::stream
