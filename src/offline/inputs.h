// From what the user named to files whose format is known.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/file_reader.h"
#include "offline/terminal.h"
#include "offline/workers.h"

namespace sparsefeed::offline {

// What every command works with.
struct Session {
  Workers& workers;
  Terminal& terminal;
};

enum class Kinds : uint8_t { kPositions, kPositionsAndClusters };

// The files that a name, a glob or a folder stands for, sorted. A folder is searched to any depth
// for known extensions, with a warning for the rest. Naming nothing is an error.
std::vector<FileLocation> expand(const std::string& pattern, Kinds kinds, Terminal& terminal,
                                 const std::filesystem::path& base = {});

// By its extension, or else by its first bytes.
bool is_hdf5(const FileLocation& file);

// A position file. Nothing stays open, for there may be more of them than descriptors.
struct Input {
  static Input open(const FileLocation& location, const formats::Interpretation& interpretation,
                    const formats::Needs& needs);

  bool is_wrapped() const { return !wrapping.empty(); }

  FileLocation location;
  formats::Interpretation interpretation;  // with the format that was found
  DiskFile::Stamp stamp;
  uint64_t id = 0;
  uint64_t part_key = 0;                    // with a block's number, it decides the block's part
  const formats::Format* format = nullptr;  // null if the file is empty
  chess::Fields fields;
  bool may_have_scores = true;
  std::string wrapping;
  std::optional<uint64_t> blocks;  // of a wrapped file, only once they have been counted
};

// Empty files are left out with a warning.
std::vector<Input> open_all(std::span<const FileLocation> files,
                            const formats::Interpretation& interpretation,
                            const formats::Needs& needs, const Session& session);

}  // namespace sparsefeed::offline
