#include "base/blocks.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <new>

#include "base/arithmetic.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace sparsefeed {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kLargeBytes = size_t{1} << 20;
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kGranuleBytes = size_t{64} << 10;  // a whole number of pages on any system
// A cache may hold vectors by the ten thousand. Each on huge pages takes two of the 65,530 mappings
// that a process may have, and wastes half a page.
constexpr size_t kHugeVectorBytes = size_t{8} << 20;

// A block is a list of one, so that it moves between lists without allocating.
struct Block {
  Block(size_t size, bool on_huge_pages)
      : huge(on_huge_pages), bytes(size), start(::operator new(size, alignment())) {
    if (huge) ::madvise(start, bytes, MADV_HUGEPAGE);  // only a hint, so failing is fine
  }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { ::operator delete(start, alignment()); }

  std::align_val_t alignment() const {
    return std::align_val_t{huge ? kHugePageBytes : kLineBytes};
  }

  // Tells AddressSanitizer how much of it may be touched.
  void allow([[maybe_unused]] size_t first_bytes) const {
#ifdef __SANITIZE_ADDRESS__
    ASAN_POISON_MEMORY_REGION(start, bytes);
    ASAN_UNPOISON_MEMORY_REGION(start, first_bytes);
#endif
  }

  bool huge;
  size_t bytes;
  void* start;
};
using Blocks = std::list<Block>;

std::atomic<size_t> most_spare_bytes = size_t{32} << 20;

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
    // On small pages the advice would cost more than filling the block does, so fewer are kept.
    const size_t most_bytes = most_spare_bytes / (block.huge ? 1 : 8);
    if (block.bytes > most_bytes) return;
    if (block.huge) ::madvise(block.start, block.bytes, MADV_FREE);
    block.allow(0);
    Blocks dropped;  // freed once the lock is released
    const std::lock_guard lock(mutex_);
    bytes_ += block.bytes;
    blocks_.splice(blocks_.begin(), one);
    while (bytes_ > most_bytes) {
      bytes_ -= blocks_.back().bytes;
      dropped.splice(dropped.end(), blocks_, std::prev(blocks_.end()));
    }
  }

 private:
  std::mutex mutex_;  // guards the two below
  Blocks blocks_;     // latest first
  size_t bytes_ = 0;
};

// Never destroyed, since an array may be freed at any point of the exit.
Spares& spares(bool huge) {
  static auto* const both = new std::array<Spares, 2>;
  return (*both)[huge ? 1 : 0];
}

class Loan {
 public:
  Loan(size_t wanted, bool huge) {
    size_t bytes = divide_up(wanted, kGranuleBytes) * kGranuleBytes;
    // A last huge page that is at least half used is worth having whole.
    if (huge)
      bytes = std::max(bytes, (bytes + kHugePageBytes / 2) / kHugePageBytes * kHugePageBytes);
    one_ = spares(huge).take(bytes);
    if (one_.empty()) one_.emplace_back(bytes, huge);
    block().allow(wanted);
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    Spares& pool = spares(block().huge);
    pool.give(std::move(one_));
  }

  const Block& block() const { return one_.front(); }

 private:
  Blocks one_;
};

// A large vector has the address of its loan in the line before it.
Loan* loan_before(const void* start) {
  return *reinterpret_cast<Loan* const*>(static_cast<const std::byte*>(start) - kLineBytes);
}

}  // namespace

void keep_spare_blocks(size_t bytes) { most_spare_bytes = bytes; }

std::shared_ptr<void> allocate_block(size_t bytes) {
  if (bytes < kLargeBytes) {
    return {::operator new(bytes), [](void* data) { ::operator delete(data); }};
  }
  const auto loan = std::make_shared<Loan>(bytes, bytes >= kHugePageBytes);
  return {loan, loan->block().start};
}

void* detail::borrow(size_t bytes) {
  if (bytes < kLargeBytes) return ::operator new(bytes, std::align_val_t{kLineBytes});
  auto* loan = new Loan(kLineBytes + bytes, bytes >= kHugeVectorBytes);
  *static_cast<Loan**>(loan->block().start) = loan;
  return static_cast<std::byte*>(loan->block().start) + kLineBytes;
}

void detail::give_back(void* start, size_t bytes) {
  if (bytes < kLargeBytes) return ::operator delete(start, std::align_val_t{kLineBytes});
  delete loan_before(start);
}

size_t detail::borrowed_bytes(const void* start, size_t bytes) {
  return bytes < kLargeBytes ? bytes : loan_before(start)->block().bytes;
}

}  // namespace sparsefeed
