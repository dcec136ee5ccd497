// The tables and logs that lie in a folder beside its position files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/storage.h"

namespace sparsefeed::formats {

// Going by its name.
bool may_be_side_file(const std::string& name);

// Removes them from a folder's files, and returns the warning. Throws if no other file is left.
std::optional<std::string> leave_out_side_files(const Storage& storage, const std::string& folder,
                                                std::vector<FileLocation>& files);

}  // namespace sparsefeed::formats
