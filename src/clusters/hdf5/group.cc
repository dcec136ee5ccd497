#include "clusters/hdf5/group.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "clusters/arrays/limits.h"
#include "clusters/hdf5/dataset.h"

namespace sparsefeed::clusters {

Group Group::open(const FileLocation& location, const std::string& path) {
  const auto file = std::make_shared<OpenFile>(location);
  std::optional<Group> group = Group(file, file->open_object(file->id(), "/", "/"), "/");
  for (const std::filesystem::path& part : std::filesystem::path(path).relative_path()) {
    if (part.empty() || part == ".") continue;
    if (!group->has(part.string())) {
      fail(ErrorKind::kNotFound, "{} has no entry {}", group->place(), quote(part.string()));
    }
    group = group->group(part.string());
  }
  return *std::move(group);
}

Group::Group(std::shared_ptr<OpenFile> file, Handle handle, std::string path)
    : file_(std::move(file)),
      handle_(std::make_shared<Handle>(std::move(handle))),
      path_(std::move(path)) {
  const LibraryLock lock(file_name());
  if (H5Iget_type(**handle_) != H5I_GROUP) fail(ErrorKind::kDamaged, "{} is not a group", place());
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* out) -> herr_t {
    auto& names = *static_cast<std::vector<std::string>*>(out);
    names.emplace_back(name);
    return names.size() > kMaxGroupEntries ? 1 : 0;
  };
  const herr_t status = H5Literate(**handle_, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names_);
  if (status < 0) fail(ErrorKind::kDamaged, "{} cannot be listed: {}", place(), library_error());
  if (status > 0) fail(ErrorKind::kLimit, "{} has more than {} entries", place(), kMaxGroupEntries);
  std::ranges::sort(names_);
}

const std::string& Group::file_name() const { return file_->disk().name(); }
std::string Group::place() const { return file_->place(path_); }
bool Group::has(const std::string& name) const { return std::ranges::binary_search(names_, name); }
void Group::claim(uint64_t bytes) const { file_->claim(bytes, place()); }

bool Group::is_group(const std::string& name) const {
  const LibraryLock lock(file_name());
  return H5Iget_type(*open_entry(name)) == H5I_GROUP;
}

bool Group::holds_numbers(const std::string& name) const {
  const LibraryLock lock(file_name());
  const Handle entry = open_entry(name);
  if (H5Iget_type(*entry) != H5I_DATASET) return false;
  const H5T_class_t type = H5Tget_class(*Handle(H5Dget_type(*entry)));
  return type == H5T_INTEGER || type == H5T_FLOAT;
}

Group Group::group(const std::string& name) const {
  return {file_, open_entry(name), path_of(name)};
}

LazyArray Group::dataset(const std::string& name) const {
  std::optional<LazyArray> source = dataset_unless_group(name);
  if (!source) fail(ErrorKind::kDamaged, "{} is not a dataset", file_->place(path_of(name)));
  return *std::move(source);
}

std::optional<LazyArray> Group::dataset_unless_group(const std::string& name) const {
  const LibraryLock lock(file_name());
  Handle entry = open_entry(name);
  if (H5Iget_type(*entry) != H5I_DATASET) return std::nullopt;
  return LazyArray(std::make_shared<Dataset>(file_, std::move(entry), file_->place(path_of(name))));
}

std::optional<int64_t> Group::integer_attribute(const std::string& name) const {
  const LibraryLock lock(file_name());
  if (H5Aexists(**handle_, name.c_str()) == 0) return std::nullopt;
  const Handle attribute(H5Aopen(**handle_, name.c_str(), H5P_DEFAULT));
  const Handle space(H5Aget_space(*attribute));
  const Handle type(H5Aget_type(*attribute));
  int64_t value = 0;
  if (H5Sget_simple_extent_npoints(*space) != 1 || H5Tget_class(*type) != H5T_INTEGER ||
      H5Tget_size(*type) > sizeof value || H5Tget_offset(*type) != 0 ||
      H5Tget_precision(*type) != 8 * H5Tget_size(*type) ||
      H5Aread(*attribute, H5T_NATIVE_INT64, &value) < 0) {
    fail(ErrorKind::kDamaged, "{}: the attribute {} is not one integer", place(), name);
  }
  return value;
}

std::string Group::path_of(const std::string& name) const {
  return (path_ == "/" ? "" : path_) + "/" + name;
}

Handle Group::open_entry(const std::string& name) const {
  if (!has(name)) {
    fail(ErrorKind::kDamaged, "{} is missing (an interrupted write?)", file_->place(path_of(name)));
  }
  return file_->open_object(**handle_, name, path_of(name));
}

}  // namespace sparsefeed::clusters
