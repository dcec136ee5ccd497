// The files of a stream: found, identified, put in order, and matched against a saved state.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/roots.h"
#include "stream/identity.h"

namespace sparsefeed::stream {

// Files that are mixed into a stream as one.
struct Source {
  std::vector<std::string> patterns;
  double weight = 1;  // its share of the items, when there are several sources
};

// Throws unless there are 1 to 64 sources with usable weights. Only a cyclic, shuffled stream can
// mix several.
void validate(std::span<const Source> sources, bool can_mix = true);

// The first pattern and how many more there are, for messages.
std::string name_of(const Source& source);

// Training, validation or test data: a share of the data that does not depend on the seed.
struct Part {
  // `name` is "train", "val" or "test", and `split` has their three relative sizes.
  static Part named(const std::string& name, std::span<const double> split);

  // Whether this part has that block, tile or cluster of the file with that key. For one split,
  // exactly one part does.
  bool contains(uint64_t file_key, uint64_t piece) const;

  std::string name;
  // A range of 32-bit hashes.
  uint64_t begin = 0;
  uint64_t end = 0;
};

// 128 bits of a hash, in hex: a cache key that stands for a longer one.
std::string digest(std::string_view text);

struct ListedFile {
  FileLocation location;
  DiskFile::Stamp stamp;
  uint64_t id = 0;
  size_t pattern = 0;  // which of its source's

  // Throws if it has changed since it was listed. Nothing stays open between reads, for a stream
  // may have more files than the process has descriptors.
  DiskFile open() const { return {location, stamp, id}; }
};

struct FileList {
  struct Request {
    std::span<const Source> sources;
    const std::optional<Part>& part;
    bool sort_by_id = true;  // else they stay as listed
    // The settings that are particular to the kind of stream.
    Identity identity;
    const Resumption& resumption;
  };

  // When resuming it takes just the saved files, so a glob may have grown.
  FileList(const Roots& roots, Request request);

  std::vector<std::vector<ListedFile>> sources;
  Identity identity;
  std::string key;  // equal only for the very same files, and the same settings but for the epoch
  std::vector<std::string> warnings;
};

}  // namespace sparsefeed::stream
