#include "base/buffer_pool.h"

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

// A buffer is handed around as a list of one, so that it moves between lists without allocating.
struct Buffer {
  Buffer(size_t size, bool on_huge_pages)
      : huge(on_huge_pages), bytes(size), start(::operator new(size, alignment())) {
    if (huge) ::madvise(start, bytes, MADV_HUGEPAGE);  // only a hint, so failing is fine
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { ::operator delete(start, alignment()); }

  std::align_val_t alignment() const {
    return std::align_val_t{huge ? kHugePageBytes : kLineBytes};
  }

  // Tells AddressSanitizer how much of the buffer may be touched.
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
using Buffers = std::list<Buffer>;

std::atomic<size_t> most_spare_bytes = size_t{32} << 20;

class Spares {
 public:
  // Takes the latest spare buffer that is at most a quarter too large, if any.
  Buffers take(size_t bytes) {
    Buffers taken;
    const std::lock_guard lock(mutex_);
    const auto fit = std::ranges::find_if(buffers_, [&](const Buffer& buffer) {
      return bytes <= buffer.bytes && buffer.bytes <= bytes + bytes / 4;
    });
    if (fit != buffers_.end()) {
      bytes_ -= fit->bytes;
      taken.splice(taken.end(), buffers_, fit);
    }
    return taken;
  }

  void give(Buffers one) {
    const Buffer& buffer = one.front();
    // On small pages the advice would cost more than filling the buffer does, so fewer are kept.
    const size_t most_bytes = most_spare_bytes / (buffer.huge ? 1 : 8);
    if (buffer.bytes > most_bytes) return;
    if (buffer.huge) ::madvise(buffer.start, buffer.bytes, MADV_FREE);
    buffer.allow(0);
    Buffers dropped;  // freed once the lock is released
    const std::lock_guard lock(mutex_);
    bytes_ += buffer.bytes;
    buffers_.splice(buffers_.begin(), one);
    while (bytes_ > most_bytes) {
      bytes_ -= buffers_.back().bytes;
      dropped.splice(dropped.end(), buffers_, std::prev(buffers_.end()));
    }
  }

 private:
  std::mutex mutex_;  // guards the two below
  Buffers buffers_;   // latest first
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
    buffer().allow(wanted);
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    Spares& pool = spares(buffer().huge);
    pool.give(std::move(one_));
  }

  const Buffer& buffer() const { return one_.front(); }

 private:
  Buffers one_;
};

// A large vector has the address of its loan in the line before it.
Loan* loan_before(const void* start) {
  return *reinterpret_cast<Loan* const*>(static_cast<const std::byte*>(start) - kLineBytes);
}

}  // namespace

void keep_spare_buffers(size_t bytes) { most_spare_bytes = bytes; }

std::shared_ptr<void> allocate_buffer(size_t bytes) {
  if (bytes < kLargeBytes) {
    return {::operator new(bytes), [](void* data) { ::operator delete(data); }};
  }
  const auto loan = std::make_shared<Loan>(bytes, bytes >= kHugePageBytes);
  return {loan, loan->buffer().start};
}

void* detail::borrow(size_t bytes) {
  if (bytes < kLargeBytes) return ::operator new(bytes, std::align_val_t{kLineBytes});
  auto* loan = new Loan(kLineBytes + bytes, bytes >= kHugeVectorBytes);
  *static_cast<Loan**>(loan->buffer().start) = loan;
  return static_cast<std::byte*>(loan->buffer().start) + kLineBytes;
}

void detail::give_back(void* start, size_t bytes) {
  if (bytes < kLargeBytes) return ::operator delete(start, std::align_val_t{kLineBytes});
  delete loan_before(start);
}

size_t detail::borrowed_bytes(const void* start, size_t bytes) {
  return bytes < kLargeBytes ? bytes : loan_before(start)->buffer().bytes;
}

}  // namespace sparsefeed
