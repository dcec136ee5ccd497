#pragma once

#include <memory>
#include <optional>

#include "formats/detection.h"
#include "stream/file_list.h"

namespace sparsefeed::stream {

// A stream reads its blocks in any order, so it holds gzip, zstd and UTF-16 files unwrapped in
// memory: at most this many bytes for all of them together.
inline constexpr uint64_t kMostUnwrappedBytes = uint64_t{512} << 20;

// A listed file whose blocks can be read. Immutable, so thread-safe.
class PositionFile : public ListedFile {
 public:
  // Tells its format, and unwraps or indexes it if need be, unless another stream already has.
  // `room` is how much the stream may still unwrap.
  PositionFile(ListedFile listed, std::shared_ptr<const formats::Interpretation> interpretation,
               uint64_t room);

  const formats::Detection& detection() const;
  const formats::Interpretation& interpretation() const { return *interpretation_; }
  uint64_t size() const;  // unwrapped
  uint64_t unwrapped_bytes() const;

  // It opens the file into `opened`, if that is needed and not yet done.
  formats::Block block(uint64_t index, uint64_t key, std::optional<DiskFile>& opened) const;

 private:
  class Contents;

  std::shared_ptr<const formats::Interpretation> interpretation_;
  std::shared_ptr<Contents> contents_;
};

}  // namespace sparsefeed::stream
