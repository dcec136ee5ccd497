#include "server/service/damage_list.h"

#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

constexpr size_t kMostFiles = 1000;
constexpr size_t kMostPlaces = 1000;
constexpr uint64_t kUnknownOffset = UINT64_MAX;

}  // namespace

void DamageList::add(const std::string& file, std::optional<uint64_t> offset,
                     const std::string& message) {
  if (files_.size() == kMostFiles && !files_.contains(file)) return;
  Places& places = files_[file];
  // An error may be about a place that a warning gives too, so it counts only while it is alone.
  if (!offset && !places.offsets.empty()) return;
  places.offsets.erase(kUnknownOffset);
  if (places.offsets.empty()) places.message = one_line(message);
  if (places.offsets.size() < kMostPlaces) places.offsets.insert(offset.value_or(kUnknownOffset));
}

std::vector<DamagedFile> DamageList::files() const {
  std::vector<DamagedFile> list;
  list.reserve(files_.size());
  for (const auto& [file, places] : files_)
    list.push_back({one_line(file), places.offsets.size(), places.message});
  return list;
}

}  // namespace sparsefeed::server
