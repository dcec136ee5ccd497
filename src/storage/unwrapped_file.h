#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.h"
#include "formats/detection.h"
#include "storage/decoders.h"

namespace sparsefeed::formats {

// The contents of a gzip, zstd or UTF-16 file. They are unwrapped as far as they are asked for, and
// kept until they are released. A fault in the wrapping ends them. Thread-safe.
class UnwrappedFile final : public ByteSource {
 public:
  // Null if the file has no wrapping. `stored` is needed until the end has been reached.
  static std::unique_ptr<UnwrappedFile> open(const File& stored);

  const std::string& name() const override { return name_; }
  uint64_t size_up_to(uint64_t limit) const override;
  void read(uint64_t offset, std::span<uint8_t> out) const override;

  const std::string& wrapping() const { return wrapping_; }

  // Known once the end has been reached.
  std::optional<Damage> fault() const;
  void throw_fault() const;

  // As formats::detect, but where a fault explains why that fails, it throws the fault.
  Detection detect(const Interpretation& interpretation, Quoting quoting = Quoting::kAnyFile) const;

  void release_before(uint64_t offset);

  // Stored bytes for each unwrapped one, so far.
  double ratio() const;

 private:
  explicit UnwrappedFile(std::string name) : name_(std::move(name)) {}

  void unwrap_until(uint64_t offset) const;

  const std::string name_;
  std::string wrapping_;
  mutable std::mutex mutex_;                  // guards all below
  mutable std::unique_ptr<Decoder> decoder_;  // null at the end
  mutable uint64_t taken_ = 0;
  mutable uint64_t size_ = 0;
  mutable std::deque<std::vector<uint8_t>> pages_;
  uint64_t released_pages_ = 0;
  mutable std::optional<Damage> fault_;
};

}  // namespace sparsefeed::formats
