#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "storage/unpacker.h"

namespace sparsefeed {

// The contents of a wrapped file, for one pass from front to back, which needs no disk. They are
// unpacked as far as they are asked for, and kept until they are released. A fault in the wrapping
// ends them. Thread-safe, but its readers wait for each other's I/O, so streams never share one.
class UnwrappedFile final : public ByteSource {
 public:
  // `stored` must outlive it.
  UnwrappedFile(const File& stored, const Wrapping& wrapping)
      : stored_(stored), unpacker_(wrapping) {}

  const std::string& name() const override { return stored_.name(); }
  uint64_t size_up_to(uint64_t limit) const override;
  void read(uint64_t offset, std::span<uint8_t> out) const override;

  // Known once the end has been reached.
  std::optional<Damage> fault() const;

  void release_before(uint64_t offset);

  // Stored bytes for each unpacked one, so far.
  double ratio() const;

 private:
  void unpack_until(uint64_t offset) const;

  const File& stored_;
  mutable std::mutex mutex_;  // guards all below
  mutable Unpacker unpacker_;
  mutable std::deque<std::vector<uint8_t>> pages_;
  mutable std::exception_ptr error_;  // a read that failed has lost its page
  uint64_t released_pages_ = 0;
};

}  // namespace sparsefeed
