#include "clusters/streams/files.h"

#include <algorithm>
#include <unordered_map>

namespace sparsefeed::stream {

ListedFile find_file(const Roots& roots, const std::string& path) {
  FileLocation location = roots.find(path);
  const DiskFile::Stamp stamp = DiskFile(location).stamp();
  return {std::move(location), stamp};
}

clusters::Container ContainerPlace::open(const FileLocation& file) const {
  return level ? clusters::Container::open_sub(file, *level)
               : clusters::Container::open(file, group, kind);
}

std::string key_of(std::span<const std::vector<ListedFile>> sources) {
  std::string text;
  for (const std::vector<ListedFile>& files : sources) {
    for (const auto& [location, stamp, id, pattern] : files) {
      text += fmt::format("{1}{0}{2}{0}{3} {4} {5}{0}", '\0', location.name, location.path.string(),
                          stamp.inode, stamp.size, stamp.modified_ns);
    }
    text += '\0';
  }
  return digest(text);
}

void append_origins(std::span<const Origin> origins, Arrays& arrays) {
  Array files = Array::of<int32_t>({origins.size()});
  Array epochs = Array::of<int64_t>({origins.size()});
  auto file = files.values<int32_t>().begin();
  auto epoch = epochs.values<int64_t>().begin();
  std::unordered_map<std::string_view, int32_t> numbers;
  std::string names;
  for (const Origin& origin : origins) {
    const auto [entry, is_new] =
        numbers.try_emplace(origin.file->location.name, static_cast<int32_t>(numbers.size()));
    if (is_new) names += origin.file->location.name + '\0';
    *file++ = entry->second;
    *epoch++ = static_cast<int64_t>(origin.epoch);
  }
  Array text = Array::of<uint8_t>({names.size()});
  std::ranges::copy(names, text.bytes().begin());
  arrays.insert(arrays.end(), {{"_file_names", text}, {"_file", files}, {"_epoch", epochs}});
}

}  // namespace sparsefeed::stream
