// Reading listed HDF5 files, and telling the client which of them its data came from.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/array.h"
#include "base/error.h"
#include "clusters/operations/container.h"
#include "storage/storage.h"
#include "stream/spec.h"

namespace sparsefeed::stream {

// The files of a single call, which need no ids. The storage must outlive it.
class CallFiles {
 public:
  CallFiles(const Storage& storage, std::vector<std::string> paths)
      : storage_(storage), paths_(std::move(paths)) {}

  // Puts a step that fetches them before the spec's own, if any is remote.
  static Spec fetched_first(const std::shared_ptr<CallFiles>& files, Spec spec);

  // For a worker of the spec's own steps.
  ListedFile at(size_t number) const;

 private:
  const Storage& storage_;
  const std::vector<std::string> paths_;
  std::vector<ListedFile> fetched_;
};

// Returns what `read` does, unless the file is not the listed one before or afterwards. What it
// returns must not hold the file open: the control queue would block on closing it.
template <class Read>
auto read_unchanged(const ListedFile& file, const Read& read) {
  file.open();
  try {
    auto result = read();
    file.open();
    return result;
  } catch (const Error&) {
    file.open();  // a rewrite also looks like damage, and is the better explanation
    throw;
  }
}

// Where a container is in its file.
struct ContainerPlace {
  clusters::Container open(const FileLocation& file) const;

  std::string group = "/";
  std::optional<int> level;  // in place of a group: that level's "sub"
  std::optional<clusters::CsrKind> kind;
};

// Where an element of a batch came from.
struct Origin {
  std::string_view file;
  uint64_t epoch = 0;
};

// Adds "_file_names", "_file" and "_epoch", as clusters.proto describes them.
void append_origins(std::span<const Origin> origins, Arrays& arrays);

}  // namespace sparsefeed::stream
