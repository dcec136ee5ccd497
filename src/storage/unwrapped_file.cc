#include "storage/unwrapped_file.h"

#include <algorithm>

namespace sparsefeed {
namespace {

constexpr size_t kPageBytes = size_t{256} << 10;

}  // namespace

void UnwrappedFile::unpack_until(uint64_t offset) const {
  if (error_) std::rethrow_exception(error_);
  while (unpacker_.given() < offset && !unpacker_.has_ended()) {
    std::vector<uint8_t> page(kPageBytes);
    try {
      page.resize(unpacker_.read(stored_, page));
    } catch (...) {
      error_ = std::current_exception();
      throw;
    }
    pages_.push_back(std::move(page));
  }
}

uint64_t UnwrappedFile::size_up_to(uint64_t limit) const {
  const std::lock_guard lock(mutex_);
  unpack_until(limit);
  return std::min(unpacker_.given(), limit);
}

void UnwrappedFile::read(uint64_t offset, std::span<uint8_t> out) const {
  const std::lock_guard lock(mutex_);
  unpack_until(offset + out.size());
  if (offset < released_pages_ * kPageBytes || offset + out.size() > unpacker_.given()) {
    fail(ErrorKind::kInternal, "{}: byte {} is no longer, or not yet, unpacked", name(), offset);
  }
  while (!out.empty()) {
    const auto rest =
        std::span(pages_[offset / kPageBytes - released_pages_]).subspan(offset % kPageBytes);
    const size_t count = std::min(rest.size(), out.size());
    std::copy_n(rest.begin(), count, out.begin());
    offset += count;
    out = out.subspan(count);
  }
}

std::optional<Damage> UnwrappedFile::fault() const {
  const std::lock_guard lock(mutex_);
  return unpacker_.fault();
}

void UnwrappedFile::release_before(uint64_t offset) {
  const std::lock_guard lock(mutex_);
  for (; released_pages_ < offset / kPageBytes && !pages_.empty(); ++released_pages_) {
    pages_.pop_front();
  }
}

double UnwrappedFile::ratio() const {
  const std::lock_guard lock(mutex_);
  const uint64_t given = unpacker_.given();
  return given == 0 ? 1 : static_cast<double>(unpacker_.taken()) / static_cast<double>(given);
}

}  // namespace sparsefeed
