#pragma once

#include <memory>
#include <optional>

#include "formats/block_index.h"
#include "formats/detection.h"
#include "formats/needs.h"
#include "storage/storage.h"
#include "storage/unpacker.h"

namespace sparsefeed {
struct UnpackedCopy;
}

namespace sparsefeed::positions {

// What is known of a file of positions, for streams and the offline commands alike. A FileReader
// reads it.
struct PositionFile : ListedFile {
  // Tells a file's wrapping and format from its start. Throws if it has none that is known.
  static PositionFile examine(ListedFile listed,
                              std::shared_ptr<const formats::Interpretation> interpretation,
                              formats::Quoting quoting);

  // The same for a file of the user's own, which it also stamps and identifies.
  static PositionFile examine_local(const FileLocation& location,
                                    const formats::Interpretation& interpretation);

  const formats::Format& format() const { return *detection.format; }
  bool is_empty() const { return size == 0; }

  // Throws if it lacks one of `needs` altogether.
  void require(const formats::Needs& needs) const;

  std::shared_ptr<const formats::Interpretation> interpretation;
  formats::Detection detection;
  std::optional<Wrapping> wrapping;
  std::optional<uint64_t> size;  // of the contents; none for a wrapped file until it is measured

  // A stream reads in any order, and has these from a Preparation where the file needs them.
  std::shared_ptr<const UnpackedCopy> unpacked;
  std::shared_ptr<formats::BlockIndex> index;  // complete
};

}  // namespace sparsefeed::positions
