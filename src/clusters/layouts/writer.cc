#include "clusters/layouts/writer.h"

#include <functional>
#include <vector>

#include "base/error.h"
#include "clusters/arrays/flatten.h"
#include "clusters/arrays/keys.h"
#include "clusters/arrays/numbers.h"
#include "clusters/hdf5/library.h"

namespace sparsefeed::clusters {
namespace {

namespace fs = std::filesystem;

// Holds the library's lock for as long as it lives.
class Writer {
 public:
  Writer(const fs::path& path, std::string name)
      : name_(std::move(name)),
        file_(checked(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, *untimed(H5P_FILE_CREATE),
                                *unlocked_access()))) {}

  void put(const std::string& path, const Array& array) {
    put_as_is(path, is_integer(array.dtype()) ? narrowed(array) : array);
  }

  void put(const std::string& group, const Csr& csr) {
    if (csr.kind == CsrKind::kHistogram) {
      for (const auto& [name, array] : flatten(csr)) {
        name == "shape" ? put_as_is(group + name, array) : put(group + name, array);
      }
      return;
    }
    Csr generic = csr;
    generic.kind = CsrKind::kGeneric;
    for (const auto& [name, array] : flatten(generic)) {
      put(group + (name == "sizes" ? "__sizes__" : name), array);
    }
  }

  void put(const std::string& group, const Level& level) {
    std::vector<const char*> not_indexable;
    for (const auto& [key, tensor] : level.tensors) {
      put(group + key, tensor);
      if (is_edge_key(key) || key == kPosOffset || tensor.rows() != level.node_count) {
        not_indexable.push_back(key.c_str());
      }
    }
    for (const auto& [key, csr] : level.containers) {
      put(fmt::format("{}{}/{}/", group, folder_for(csr.kind), key), csr);
      if (csr.kind != CsrKind::kHistogram) not_indexable.push_back(key.c_str());
    }
    put_strings(group + "_not_indexable_", not_indexable);

    for (const auto& [key, array] : level.slices)
      put(fmt::format("{}_slice_dict/{}", group, key), array);
    for (const auto& [key, array] : level.increments)
      put(fmt::format("{}_inc_dict/{}", group, key), array);
    if (!level.slices.empty()) {
      const std::vector elements = {static_cast<int64_t>(level.slices.begin()->second.rows()) - 1};
      put_as_is(group + "_num_graphs", int64_array(elements));
    }
  }

  void put_attribute(const char* name, int64_t value) {
    const Handle space(H5Screate(H5S_SCALAR));
    const Handle attribute(
        checked(H5Acreate2(*file_, name, H5T_STD_I64LE, *space, H5P_DEFAULT, H5P_DEFAULT)));
    checked(H5Awrite(*attribute, H5T_NATIVE_INT64, &value));
  }

  void flush() { checked(H5Fflush(*file_, H5F_SCOPE_LOCAL)); }

 private:
  static const char* folder_for(CsrKind kind) {
    if (kind == CsrKind::kCluster) return "_cluster_";
    return kind == CsrKind::kInstances ? "_instance_data_" : "_csr_";
  }

  // File locks fail on NFS.
  static Handle unlocked_access() {
    Handle access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_sec2(*access);
    H5Pset_file_locking(*access, false, true);
    return access;
  }

  static Handle untimed(hid_t list_class) {
    Handle list(H5Pcreate(list_class));
    H5Pset_obj_track_times(*list, false);
    return list;
  }

  hid_t checked(hid_t result) const {
    if (result < 0) fail(ErrorKind::kIo, "{}: cannot write: {}", name_, library_error());
    return result;
  }

  void put_as_is(const std::string& path, const Array& array) {
    put_data(path, library_type(array.dtype()), {array.shape().begin(), array.shape().end()},
             array.bytes().data());
  }

  void put_strings(const std::string& path, const std::vector<const char*>& strings) {
    const Handle text(H5Tcopy(H5T_C_S1));
    H5Tset_size(*text, H5T_VARIABLE);
    H5Tset_cset(*text, H5T_CSET_UTF8);
    // h5py stores an empty list as float64.
    put_data(path, strings.empty() ? H5T_IEEE_F64LE : *text, {strings.size()},
             static_cast<const void*>(strings.data()));
  }

  void put_data(const std::string& path, hid_t type, const std::vector<hsize_t>& shape,
                const void* data) {
    const Handle links(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(*links, 1);
    const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
    const Handle dataset(checked(H5Dcreate2(*file_, path.c_str(), type, *space, *links,
                                            *untimed(H5P_DATASET_CREATE), H5P_DEFAULT)));
    if (H5Sget_simple_extent_npoints(*space) == 0) return;
    checked(H5Dwrite(*dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
  }

  LibraryLock lock_;
  std::string name_;
  Handle file_;
};

void write_then_rename(const fs::path& path, const std::function<void(Writer&)>& fill) {
  const fs::path partial = path.string() + ".partial";
  std::error_code error;
  try {
    Writer writer(partial, path.string());
    fill(writer);
    writer.flush();
  } catch (...) {
    fs::remove(partial, error);
    throw;
  }
  fs::rename(partial, path, error);
  if (error) fail_errno(error.value(), path.string(), "cannot write");
}

}  // namespace

void write_file(const fs::path& path, const Csr& csr) {
  write_then_rename(path, [&](Writer& writer) { writer.put("/", csr); });
}

void write_file(const fs::path& path, const Nag& nag) {
  write_then_rename(path, [&](Writer& writer) {
    writer.put_attribute("start_i_level", nag.first_level);
    int number = nag.first_level;
    for (const Level& level : nag.levels) writer.put(fmt::format("/level_{}/", number++), level);
  });
}

}  // namespace sparsefeed::clusters
