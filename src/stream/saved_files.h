#pragma once

#include <span>
#include <string>
#include <vector>

#include "storage/storage.h"
#include "stream/identity.h"
#include "stream/source.h"

namespace sparsefeed::stream {

// The files that a state lists for a source, in its order, from among those that were found. Throws
// if one is missing, or if its name cannot tell it from another with its id.
std::vector<ListedFile> take_saved_files(std::span<const ListedFile> found,
                                         std::span<const Identity::File> saved,
                                         const Source& source, std::string_view advice,
                                         std::vector<std::string>& warnings);

// A test for whether a file's name may be one that the state lists. Null without a state.
std::function<bool(const FileLocation&)> saved_names(const std::optional<Identity>& state);

}  // namespace sparsefeed::stream
