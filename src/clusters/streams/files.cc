#include "clusters/streams/files.h"

#include <algorithm>
#include <unordered_map>

#include "base/url_text.h"
#include "stream/listing.h"

namespace sparsefeed::stream {

Spec CallFiles::fetched_first(const std::shared_ptr<CallFiles>& files, Spec spec) {
  if (std::ranges::none_of(files->paths_, is_url)) return spec;
  spec.open = [files, open = std::move(spec.open)]() -> NextStep {
    return locate_files(files->storage_, files->paths_,
                        [files, open](std::vector<ListedFile> found) {
                          files->fetched_ = std::move(found);
                          return open();
                        });
  };
  return spec;
}

ListedFile CallFiles::at(size_t number) const {
  return ListedFile::at(
      storage_, fetched_.empty() ? storage_.find(paths_[number]) : fetched_[number].location);
}

clusters::Container ContainerPlace::open(const FileLocation& file) const {
  return level ? clusters::Container::open_sub(file, *level)
               : clusters::Container::open(file, group, kind);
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
        numbers.try_emplace(origin.file, static_cast<int32_t>(numbers.size()));
    if (is_new) names.append(origin.file) += '\0';
    *file++ = entry->second;
    *epoch++ = static_cast<int64_t>(origin.epoch);
  }
  Array text = Array::of<uint8_t>({names.size()});
  std::ranges::copy(names, text.bytes().begin());
  arrays.insert(arrays.end(), {{"_file_names", text}, {"_file", files}, {"_epoch", epochs}});
}

}  // namespace sparsefeed::stream
