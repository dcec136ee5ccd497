#include "base/blocks.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <new>

namespace sparsefeed {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kLargeBytes = size_t{1} << 20;
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kGranuleBytes = size_t{64} << 10;  // a whole number of pages on any system
constexpr std::align_val_t kAlignment{kHugePageBytes};

// A block is a list of one, so that it moves between lists without allocating.
struct Block {
  explicit Block(size_t size) : start(::operator new(size, kAlignment)), bytes(size) {
    ::madvise(start, bytes, MADV_HUGEPAGE);  // only a hint, so failing is fine
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { ::operator delete(start, kAlignment); }

  void* start;
  size_t bytes;
};
using Blocks = std::list<Block>;

class Spares {
 public:
  // The latest that is at most a quarter too large, if any.
  Blocks take(size_t bytes) {
    Blocks taken;
    const std::lock_guard lock(mutex_);
    const auto fit = std::ranges::find_if(blocks_, [&](const Block& block) {
      return bytes <= block.bytes && block.bytes <= bytes + bytes / 4;
    });
    if (fit != blocks_.end()) {
      bytes_ -= fit->bytes;
      taken.splice(taken.end(), blocks_, fit);
    }
    return taken;
  }

  void give(Blocks one) {
    const Block& block = one.front();
    if (block.bytes > most_bytes) return;
    // On small pages the advice would cost more than filling the block does.
    if (block.bytes >= kHugePageBytes) ::madvise(block.start, block.bytes, MADV_FREE);
    Blocks dropped;  // freed once the lock is released
    const std::lock_guard lock(mutex_);
    bytes_ += block.bytes;
    blocks_.splice(blocks_.begin(), one);
    while (bytes_ > most_bytes) {
      bytes_ -= blocks_.back().bytes;
      dropped.splice(dropped.end(), blocks_, std::prev(blocks_.end()));
    }
  }

  std::atomic<size_t> most_bytes = size_t{32} << 20;

 private:
  std::mutex mutex_;  // guards the two below
  Blocks blocks_;     // latest first
  size_t bytes_ = 0;
};

// Never destroyed, since an array may be freed at any point of the exit.
Spares& spares() {
  static auto* const instance = new Spares;
  return *instance;
}

struct Loan {
  Loan() = default;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (!block.empty()) spares().give(std::move(block));
  }

  Blocks block;
};

}  // namespace

void keep_spare_blocks(size_t bytes) { spares().most_bytes = bytes; }

std::shared_ptr<void> allocate_block(size_t bytes) {
  if (bytes < kLargeBytes) {
    return {::operator new(bytes), [](void* data) { ::operator delete(data); }};
  }
  bytes = (bytes + kGranuleBytes - 1) / kGranuleBytes * kGranuleBytes;
  // A last huge page that is at least half used is worth having whole.
  if (bytes > kHugePageBytes) {
    bytes = std::max(bytes, (bytes + kHugePageBytes / 2) / kHugePageBytes * kHugePageBytes);
  }
  const auto loan = std::make_shared<Loan>();
  loan->block = spares().take(bytes);
  if (loan->block.empty()) loan->block.emplace_back(bytes);
  return {loan, loan->block.front().start};
}

// A large one has its owner in the line before it.
void* detail::borrow(size_t bytes) {
  if (bytes < kLargeBytes) return ::operator new(bytes, std::align_val_t{kLineBytes});
  std::shared_ptr<void> block = allocate_block(kLineBytes + bytes);
  auto* line = static_cast<std::byte*>(block.get());
  new (line) std::shared_ptr<void>(std::move(block));
  return line + kLineBytes;
}

void detail::give_back(void* start, size_t bytes) {
  if (bytes < kLargeBytes) return ::operator delete(start, std::align_val_t{kLineBytes});
  auto* owner =
      reinterpret_cast<std::shared_ptr<void>*>(static_cast<std::byte*>(start) - kLineBytes);
  const std::shared_ptr<void> last = std::move(*owner);
}

}  // namespace sparsefeed
