#include "clusters/hdf5/group.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "clusters/arrays/limits.h"
#include "clusters/hdf5/dataset.h"

namespace sparsefeed::clusters {

Group Group::open(const FileLocation& location, const std::string& path) {
  Group group{Object(location)};
  for (const std::filesystem::path& part : std::filesystem::path(path).relative_path()) {
    if (part.empty() || part == ".") continue;
    if (!group.has(part.string())) {
      fail(ErrorKind::kNotFound, "{} has no entry {}", group.place(), quote(part.string()));
    }
    group = group.group(part.string());
  }
  return group;
}

Group::Group(Object object) : object_(std::make_shared<Object>(std::move(object))) {
  if (object_->type() != H5I_GROUP) fail(ErrorKind::kDamaged, "{} is not a group", place());
  const auto add = [](hid_t, const char* name, const H5L_info_t*, void* out) -> herr_t {
    auto& names = *static_cast<std::vector<std::string>*>(out);
    names.emplace_back(name);
    return names.size() > kMaxGroupEntries ? 1 : 0;
  };
  object_->use([&](hid_t group) {
    names_.clear();
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names_) < 0)
      fail(ErrorKind::kDamaged, "{} cannot be listed: {}", place(), library_error());
  });
  if (names_.size() > kMaxGroupEntries)
    fail(ErrorKind::kLimit, "{} has more than {} entries", place(), kMaxGroupEntries);
  std::ranges::sort(names_);
}

const std::string& Group::file_name() const { return object_->file().disk().name(); }
const std::string& Group::path() const { return object_->path(); }
std::string Group::place() const { return object_->place(); }
bool Group::has(const std::string& name) const { return std::ranges::binary_search(names_, name); }
void Group::claim(uint64_t bytes) const { object_->file().claim(bytes, place()); }
bool Group::is_group(const std::string& name) const { return open_entry(name).type() == H5I_GROUP; }

bool Group::holds_numbers(const std::string& name) const {
  const Object entry = open_entry(name);
  if (entry.type() != H5I_DATASET) return false;
  bool has_numbers = false;
  entry.use([&](hid_t dataset) {
    const Handle type(H5Dget_type(dataset));
    const H5T_class_t kind = H5Tget_class(*type);
    has_numbers = kind == H5T_INTEGER || kind == H5T_FLOAT || is_bool(*type);
  });
  return has_numbers;
}

Group Group::group(const std::string& name) const { return Group(open_entry(name)); }

LazyArray Group::dataset(const std::string& name) const {
  const Object entry = open_entry(name);
  if (entry.type() != H5I_DATASET) fail(ErrorKind::kDamaged, "{} is not a dataset", entry.place());
  return LazyArray(std::make_shared<Dataset>(entry));
}

std::optional<LazyArray> Group::dataset_unless_group(const std::string& name) const {
  const Object entry = open_entry(name);
  if (entry.type() != H5I_DATASET) return std::nullopt;
  return LazyArray(std::make_shared<Dataset>(entry));
}

std::optional<int64_t> Group::integer_attribute(const std::string& name) const {
  std::optional<int64_t> value;
  object_->use([&](hid_t group) {
    value.reset();
    if (H5Aexists(group, name.c_str()) == 0) return;
    const Handle attribute(H5Aopen(group, name.c_str(), H5P_DEFAULT));
    const Handle space(H5Aget_space(*attribute));
    const Handle type(H5Aget_type(*attribute));
    if (H5Sget_simple_extent_npoints(*space) != 1 || H5Tget_class(*type) != H5T_INTEGER ||
        H5Tget_size(*type) > sizeof(int64_t) || H5Tget_offset(*type) != 0 ||
        H5Tget_precision(*type) != 8 * H5Tget_size(*type) ||
        H5Aread(*attribute, H5T_NATIVE_INT64, &value.emplace()) < 0) {
      fail(ErrorKind::kDamaged, "{}: the attribute {} is not one integer", place(), name);
    }
  });
  return value;
}

Object Group::open_entry(const std::string& name) const {
  if (!has(name)) {
    fail(ErrorKind::kDamaged, "{} is missing (an interrupted write?)",
         object_->file().place(object_->path_of(name)));
  }
  return {*object_, name};
}

}  // namespace sparsefeed::clusters
