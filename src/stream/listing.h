// The first steps of opening: from patterns to files with their stamps and ids.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stream/lister.h"
#include "stream/opening.h"

namespace sparsefeed::stream {

// Equal only for the same versions of the same files, under the same names and in the same order.
std::string files_key(const FilesBySource& sources);

// The memory that they take, roughly.
size_t bytes_of(const FilesBySource& sources);

// All the sources' files in a row.
std::vector<const ListedFile*> all_files(const FilesBySource& sources);

// How long an order over these files is worth keeping.
Product::Retention retention_for(const FilesBySource& sources);

// `then` is given a function, for a worker to call, that returns the files as they were listed. It
// is also given the listing's warnings.
using AfterListing =
    std::function<NextStep(std::function<FilesBySource()>, const std::vector<std::string>&)>;

// Each stream lists and stamps its files anew. Their ids, which take reading, are shared.
Step identify_files(const Storage& storage, Lister::Request request, AfterListing then);

// Finds and fetches the files of a single call, which need no ids.
Step locate_files(const Storage& storage, std::vector<std::string> paths,
                  std::function<NextStep(std::vector<ListedFile>)> then);

}  // namespace sparsefeed::stream
