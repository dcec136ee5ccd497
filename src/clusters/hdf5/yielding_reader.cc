#include "clusters/hdf5/yielding_reader.h"

#include <sys/uio.h>

#include <algorithm>
#include <chrono>

#include "base/io_watch.h"
#include "clusters/hdf5/library.h"

namespace sparsefeed::clusters {
namespace {

using Extent = YieldingReader::Extent;

// libhdf5 reads a few hundred bytes at a time, mostly near those that it read before.
constexpr uint64_t kExtentBytes = 32 << 10;
constexpr uint64_t kPageBytes = 4096;
constexpr size_t kRecentExtents = 32;
// How long one read may keep other threads from the lock. Yielding costs a reopening of the file.
constexpr std::chrono::milliseconds kPatience{20};

// Room for the given bytes, and for their neighbours if they are few.
std::shared_ptr<Extent> extent_around(uint64_t offset, size_t size, const DiskFile& file) {
  const uint64_t start = offset - offset % kPageBytes;
  const uint64_t end = std::min(std::max(offset + size, start + kExtentBytes), file.size());
  return std::make_shared<Extent>(Extent{start, std::vector<uint8_t>(end - start)});
}

bool copy_from(const Extent& extent, uint64_t offset, std::span<uint8_t> out) {
  if (offset < extent.offset || offset + out.size() > extent.offset + extent.bytes.size())
    return false;
  std::copy_n(extent.bytes.data() + (offset - extent.offset), out.size(), out.data());
  return true;
}

}  // namespace

YieldingReader::YieldingReader(const DiskFile& file) : file_(file) {
  const std::shared_ptr<Extent> start = extent_around(0, 0, file_);
  file_.read(0, start->bytes);
  remember(start);
}

bool YieldingReader::read(uint64_t offset, std::span<uint8_t> out) noexcept {
  if (unfinished_) return false;
  const size_t present = std::min<uint64_t>(out.size(), size() - std::min(offset, size()));
  std::ranges::fill(out.subspan(present), 0);
  out = out.first(present);
  try {
    return out.empty() || copy_from_memory(offset, out) || read_from_page_cache(offset, out) ||
           read_on_second_thread(offset, out);
  } catch (...) {
    // An exception must not pass through libhdf5, so it is thrown again by whoever waits.
    std::promise<std::shared_ptr<const Extent>> failure;
    failure.set_exception(std::current_exception());
    unfinished_ = {offset, out.size(), failure.get_future()};
    return false;
  }
}

void YieldingReader::remember(std::shared_ptr<const Extent> extent) {
  if (extent->bytes.size() > kExtentBytes) return;
  recent_.push_front(std::move(extent));
  if (recent_.size() > kRecentExtents) recent_.pop_back();
}

bool YieldingReader::copy_from_memory(uint64_t offset, std::span<uint8_t> out) {
  for (auto extent = recent_.begin(); extent != recent_.end(); ++extent) {
    if (!copy_from(**extent, offset, out)) continue;
    std::rotate(recent_.begin(), extent, std::next(extent));
    return true;
  }
  return std::ranges::any_of(awaited_,
                             [&](const Extent& extent) { return copy_from(extent, offset, out); });
}

// Network and FUSE filesystems refuse the flag, and so always take the second thread.
bool YieldingReader::read_from_page_cache(uint64_t offset, std::span<uint8_t> out) const {
  const iovec target{out.data(), out.size()};
  return ::preadv2(file_.descriptor(), &target, 1, static_cast<off_t>(offset), RWF_NOWAIT) ==
         static_cast<ssize_t>(out.size());
}

bool YieldingReader::read_on_second_thread(uint64_t offset, std::span<uint8_t> out) {
  const auto fill = [&file = file_, extent = extent_around(offset, out.size(), file_)] {
    file.read(extent->offset, extent->bytes);
    return std::shared_ptr<const Extent>(extent);
  };
  Unfinished read{offset, out.size(), std::async(std::launch::async, fill)};
  const IoWatch::Scope watched(file_.name());
  while (read.result.wait_for(kPatience) != std::future_status::ready) {
    if (!LibraryLock::is_wanted()) continue;
    unfinished_ = std::move(read);
    return false;
  }
  remember(read.result.get());
  return copy_from(*read.result.get(), offset, out);
}

}  // namespace sparsefeed::clusters
