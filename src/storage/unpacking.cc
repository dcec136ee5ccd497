#include "storage/unpacking.h"

#include <chrono>
#include <future>

#include "base/io_watch.h"
#include "base/size_text.h"

namespace sparsefeed {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::duration kTurn = std::chrono::milliseconds(40);
constexpr size_t kBufferBytes = 2 << 20;
constexpr uint64_t kSlackBytes = 16 << 20;

std::string entry_name(const ListedFile& file) { return DiskCache::name_for(file, "unpacked"); }

// Telling a tar's format may read far into it, so its fetched copy has to stay whole.
std::shared_ptr<const UnpackedCopy> copy_on_disk(const ListedFile& file, const Wrapping& wrapping,
                                                 std::shared_ptr<const DiskCache::Entry> entry) {
  if (!entry) return nullptr;
  if (file.location.fetched && wrapping.encoding != Wrapping::Encoding::kTar)
    file.location.fetched->note_unpacked(file.location, entry_name(file));
  return std::make_shared<UnpackedCopy>(UnpackedCopy{.entry = std::move(entry)});
}

}  // namespace

std::unique_ptr<File> UnpackedCopy::open(const std::string& name) const {
  if (entry) return entry->open(name);
  return std::make_unique<BorrowedFile>(name, bytes);
}

std::shared_ptr<const UnpackedCopy> Unpacking::find(const ListedFile& file,
                                                    const Wrapping& wrapping, DiskCache& disk) {
  return copy_on_disk(file, wrapping, disk.find(entry_name(file)));
}

Unpacking::Unpacking(const ListedFile& file, const Wrapping& wrapping, Room& room)
    : file_(file),
      wrapping_(wrapping),
      room_(room),
      in_memory_(wrapping.least_size() <= kSmallBytes) {}

WorkState Unpacking::advance() { return in_memory_ ? advance_in_memory() : advance_on_disk(); }

size_t Unpacking::read(const File& stored, std::span<uint8_t> out) {
  const size_t count = unpacker_->read(stored, out);
  // A rewrite also looks like a fault, and is the better explanation.
  if (unpacker_->has_ended()) file_.open();
  if (const auto& fault = unpacker_->fault()) throw Error(ErrorKind::kDamaged, fault->message());
  if (unpacker_->memory_bytes() > room_.window_bytes) {
    room_.window_refused = unpacker_->window_bytes();
    fail(ErrorKind::kLimit,
         "{}: its zstd window takes {} of memory, and the server's budget has {} for that; raise "
         "--memory, or unpack it beforehand with `sparsefeed cache fill`",
         stored.name(), size_text(unpacker_->window_bytes()), size_text(room_.window_bytes));
  }
  return count;
}

WorkState Unpacking::advance_in_memory() {
  if (!unpacker_) unpacker_.emplace(wrapping_);
  // Pieces grow, so that a hundred thousand tiny files do not each clear megabytes.
  const size_t before = bytes_.size();
  bytes_.resize(before + std::clamp<size_t>(before, 16 << 10, kBufferBytes));
  bytes_.resize(before + read(*file_.open(), std::span(bytes_).subspan(before)));
  const auto gained = static_cast<int64_t>(bytes_.size() - before);
  const int64_t left = room_.memory_bytes -= gained;
  if (left < 0 || bytes_.size() > kSmallBytes) {
    room_.memory_bytes += static_cast<int64_t>(bytes_.size());
    in_memory_ = false;
    unpacker_.reset();
    bytes_ = std::vector<uint8_t>();
  } else if (unpacker_->has_ended()) {
    bytes_.shrink_to_fit();
    result_ = std::make_shared<UnpackedCopy>(UnpackedCopy{.bytes = std::move(bytes_)});
    return WorkState::kDone;
  }
  return WorkState::kUnfinished;
}

WorkState Unpacking::advance_on_disk() {
  if (!writer_) {
    result_ = find(file_, wrapping_, room_.disk);
    if (result_) return WorkState::kDone;
    writer_ = room_.disk.begin(entry_name(file_), file_.location.name);
    if (!writer_) return WorkState::kWaiting;
    writer_->reserve(wrapping_.least_size());
    unpacker_.emplace(wrapping_);
    bytes_.resize(2 * kBufferBytes);
  }
  write_some(*file_.open());
  if (!unpacker_->has_ended()) return WorkState::kUnfinished;
  result_ = copy_on_disk(file_, wrapping_, writer_->commit());
  return WorkState::kDone;
}

// One buffer is written, on a thread of its own, while the other is decoded.
void Unpacking::write_some(const File& stored) {
  const std::string disk = room_.disk.path().string();
  std::future<void> writing;
  const auto await_write = [&] {
    const IoWatch::Scope watched(disk);
    if (writing.valid()) writing.get();
  };
  const Clock::time_point end = Clock::now() + kTurn;
  for (size_t half = 0; !unpacker_->has_ended() && Clock::now() < end; half ^= 1) {
    std::span<uint8_t> buffer = std::span(bytes_).subspan(half * kBufferBytes, kBufferBytes);
    try {
      buffer = buffer.first(read(stored, buffer));
    } catch (...) {
      await_write();
      throw;
    }
    await_write();
    writer_->reserve(unpacker_->has_ended()
                         ? unpacker_->given()
                         : wrapping_.least_size(unpacker_->taken(), unpacker_->given()),
                     kSlackBytes);
    writing = std::async(std::launch::async, [this, buffer] { writer_->append(buffer); });
  }
  await_write();
}

}  // namespace sparsefeed
