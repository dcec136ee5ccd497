#include "positions/preparation.h"

#include <set>

#include "base/size_text.h"
#include "positions/file_reader.h"

namespace sparsefeed::positions {
namespace {

// A smaller file is walked about as fast as its index is found.
constexpr uint64_t kLeastIndexedOnDisk = 64 << 20;
constexpr uint64_t kBlocksPerTurn = 4;

bool needs_index(const PositionFile& file) {
  return file.format().next_index_entry != nullptr && !file.format().is_text;
}

// An entry's meaning is the format's, so a change there needs another name.
std::string index_name(const PositionFile& file) {
  return DiskCache::name_for(file, std::string(file.format().name) + "-index");
}

}  // namespace

bool Preparation::is_needed(const PositionFile& file) {
  return !file.is_empty() && (needs_unpacking(file) || needs_index(file));
}

void Preparation::find_copy(PositionFile& file, DiskCache& disk) {
  try {
    file.unpacked = Unpacking::find(file, *file.wrapping, disk);
  } catch (const Error&) {
    return;  // a small file needs no cache, and unpacking a large one tells what is wrong with it
  }
  if (file.unpacked) file.size = file.unpacked->size();
}

void Preparation::require_room(std::span<const PositionFile> files, DiskCache& disk) {
  std::set<std::string> names;
  uint64_t bytes = 0;
  const PositionFile* first = nullptr;
  for (const PositionFile& file : files) {
    if (!file.wrapping || file.wrapping->least_size() <= Unpacking::kSmallBytes) continue;
    if (!names.insert(DiskCache::name_for(file, "unpacked")).second) continue;
    bytes += std::min(file.wrapping->least_size(), UINT64_MAX / 2 / files.size());
    if (first == nullptr) first = &file;
  }
  // A lone file's own reservation says as much, and says it as early.
  if (names.size() < 2 || bytes <= disk.capacity()) return;
  fail(ErrorKind::kLimit,
       "{} and {} more: unpacked, they need at least {} in the disk cache {}, which may hold {}; "
       "raise --cache-size",
       first->location.name, names.size() - 1, size_text(bytes), disk.path().parent_path().string(),
       size_text(disk.capacity()));
}

Preparation::Preparation(PositionFile& file, Unpacking::Room& room)
    : file_(file), disk_(room.disk) {
  if (needs_unpacking(file)) unpacking_.emplace(file, *file.wrapping, room);
}

WorkState Preparation::advance() {
  if (!unpacking_) return advance_index();
  const WorkState state = unpacking_->advance();
  is_waiting_ = state == WorkState::kWaiting;
  if (state != WorkState::kDone) return state;
  file_.unpacked = unpacking_->result();
  file_.size = file_.unpacked->size();
  unpacking_.reset();
  return needs_index(file_) ? WorkState::kUnfinished : WorkState::kDone;
}

Progress Preparation::progress() const {
  const std::string& name = file_.location.name;
  constexpr auto kBytes = Progress::Unit::kBytes;
  if (is_waiting_) return {"waiting while another stream or process unpacks " + name, 0, 0, kBytes};
  if (unpacking_) return {"unpacking " + name, unpacking_->taken(), file_.stamp.size, kBytes};
  return {"indexing " + name, std::min(*file_.size, entries_.size() * formats::kBlockBytes),
          *file_.size, kBytes};
}

WorkState Preparation::advance_index() {
  const formats::BlockIndex::Step step = file_.format().next_index_entry;
  const uint64_t blocks = formats::block_count(*file_.size);
  const bool uses_disk = *file_.size >= kLeastIndexedOnDisk;
  if (!entries_.empty() || !uses_disk || !load_index()) {
    if (entries_.empty()) entries_.push_back(0);
    const FileReader reader(file_);
    for (uint64_t i = 0; i < kBlocksPerTurn && entries_.size() < blocks; ++i) {
      entries_.push_back(
          step({.file = &reader.contents(), .index = entries_.size() - 1}, entries_.back()));
    }
    if (entries_.size() < blocks) return WorkState::kUnfinished;
    file_.open();
    if (uses_disk) store_index();
  }
  file_.index = std::make_shared<formats::BlockIndex>(step, std::move(entries_));
  return WorkState::kDone;
}

// These two only save time, so a cache that cannot be used is no reason to refuse the file.
bool Preparation::load_index() {
  try {
    const auto entry = disk_.find(index_name(file_));
    std::vector<uint64_t> entries(formats::block_count(*file_.size));
    if (!entry || entry->size() != entries.size() * sizeof(uint64_t)) return false;
    entry->open(file_.location.name)
        ->read(0, {reinterpret_cast<uint8_t*>(entries.data()), entry->size()});
    entries_ = std::move(entries);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void Preparation::store_index() const {
  try {
    disk_.put(index_name(file_), {reinterpret_cast<const uint8_t*>(entries_.data()),
                                  entries_.size() * sizeof(uint64_t)});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace sparsefeed::positions
