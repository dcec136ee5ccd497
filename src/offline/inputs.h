// From what the user named to files whose format is known.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "offline/terminal.h"
#include "offline/workers.h"
#include "positions/position_file.h"
#include "stream/source.h"

namespace sparsefeed::offline {

// What every command works with.
struct Session {
  Workers& workers;
  Terminal& terminal;
  // It is called for each URL, so that local files need no disk cache and none of its settings.
  std::function<const Storage&()> url_storage;
};

enum class Kinds : uint8_t { kPositions, kPositionsAndClusters };

// The files that each source's patterns stand for, pattern by pattern, and for each sorted. A
// pattern is a name, a glob, a folder or "-". A folder is searched to any depth for known
// extensions, with a warning for the rest. Naming nothing is an error. URLs are all listed, and
// then fetched together.
std::vector<std::vector<FileLocation>> expand(std::span<const stream::Source> sources, Kinds kinds,
                                              const Session& session,
                                              const std::filesystem::path& base);
std::vector<FileLocation> expand(std::vector<std::string> patterns, Kinds kinds,
                                 const Session& session);

// The same for one file's name, in which nothing is a wildcard.
FileLocation locate(const std::string& name, const Session& session);

// By its extension, or else by its first bytes.
bool is_hdf5(const FileLocation& file);

using positions::PositionFile;

// Throws if it lacks one of `needs`, or if a sample contradicts how its labels are read.
PositionFile open_input(const FileLocation& location, const formats::Interpretation& interpretation,
                        const formats::Needs& needs);

// Empty files are left out with a warning.
std::vector<PositionFile> open_all(std::span<const FileLocation> files,
                                   const formats::Interpretation& interpretation,
                                   const formats::Needs& needs, const Session& session);

}  // namespace sparsefeed::offline
