// The files of a stream: put in order, and matched against a saved state.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stream/listing.h"
#include "stream/part.h"

namespace sparsefeed::stream {

struct FileList final : Product {
  struct Request {
    std::vector<Source> sources;
    std::optional<Part> part;
    bool sort_by_id = true;  // else they stay as listed
    // The settings that are particular to the kind of stream.
    Identity identity;
    Resumption resumption;
    // Optional: it removes files that the stream will not read, but that its identity still names.
    std::function<void(FilesBySource&)> narrow;
    FolderRules folders;
  };

  size_t bytes() const override;

  FilesBySource sources;
  Identity identity;
  std::string files_key;  // of `sources`
  std::string key;        // of those and the settings, but for the epoch
  std::vector<std::string> warnings;
};

// The steps to a FileList. When resuming it takes just the saved files, so a glob may have grown,
// unless it adopts the changes. Throws at once if the saved settings are others. `storage` must
// outlive the engine.
Step list_files(const Storage& storage, FileList::Request wanted, Then<FileList> then);

}  // namespace sparsefeed::stream
