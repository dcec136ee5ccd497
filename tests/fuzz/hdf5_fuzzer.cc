// A libFuzzer target for the layouts of HDF5 files and the operations on them. The input is a list
// of choices, which make a sound file of some generation and then spoil its datasets. libhdf5
// writes the result, so its own parser always gets a valid file.
//
//   hdf5_fuzzer CORPUS_FOLDER [libFuzzer's flags]

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/error.h"
#include "clusters/arrays/flatten.h"
#include "clusters/arrays/numbers.h"
#include "clusters/hdf5/library.h"
#include "clusters/layouts/describe.h"
#include "clusters/layouts/faults.h"
#include "clusters/operations/batch.h"
#include "clusters/operations/container.h"
#include "clusters/operations/mapped_tiles.h"
#include "clusters/operations/pieces.h"
#include "clusters/operations/pool.h"
#include "clusters/operations/sampling.h"
#include "clusters/operations/synthetic.h"

namespace sparsefeed::clusters {
namespace {

void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

// The fuzzer's bytes. Once they are used up, every choice is the first.
class Choices {
 public:
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  size_t below(size_t count) {
    if (bytes_.empty()) return 0;
    return std::exchange(bytes_, bytes_.subspan(1))[0] % count;
  }
  bool flag() { return below(2) == 1; }

  template <class T>
  T among(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }

  // Mostly small, or else at the edge of a type or a limit.
  int64_t number() {
    if (below(4) != 3) return static_cast<int64_t>(below(48)) - 2;
    return among<int64_t>({255, 256, 32'767, 65'536, 65'537, (1 << 30) - 1, (1 << 30) + 1,
                           INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN});
  }

  std::string key() {
    return among({"pos",
                  "y",
                  "sub",
                  "obj",
                  "rgb",
                  "super_index",
                  "edge_index",
                  "edge_attr",
                  "face",
                  "face_normal",
                  "neighbor_index",
                  "obj_edge_index",
                  "obj_edge_affinity",
                  "batch",
                  "ptr",
                  "node_id",
                  "sub_id",
                  "node_size",
                  "pos_offset",
                  "mesh/face",
                  "mesh/face_normal",
                  "mesh/pointers",
                  "mesh/value_0",
                  "pointers",
                  "points",
                  "value_0",
                  "value_1",
                  "0",
                  "shape",
                  "columns",
                  "values",
                  "count",
                  "__sizes__",
                  "is_index_value",
                  "_slice_dict/pos",
                  "_inc_dict/pos",
                  "_not_indexable_"});
  }

 private:
  std::span<const uint8_t> bytes_;
};

struct StoredArray {
  std::vector<int64_t> values;  // repeated or cut to fill the shape
  std::vector<hsize_t> shape;
  DType dtype = DType::kInt64;
  bool is_big_endian = false;
  hsize_t chunk_side = 0;  // 0 for contiguous
};

struct FileContents {
  std::map<std::string, StoredArray> datasets;  // by path
  std::map<std::string, std::string> soft_links;
  std::optional<StoredArray> first_level;
};

StoredArray to_stored(const Array& array) {
  StoredArray stored{.shape = {array.shape().begin(), array.shape().end()}, .dtype = array.dtype()};
  stored.values =
      is_integer(array.dtype()) ? int64_values(array) : std::vector<int64_t>{0, 1, 3, 2};
  return stored;
}

void add_container(const std::string& group, const Csr& csr, bool is_v3, FileContents& file) {
  Csr named = csr;
  if (is_v3 && csr.kind != CsrKind::kHistogram) named.kind = CsrKind::kGeneric;
  for (const auto& [name, array] : flatten(named)) file.datasets[group + name] = to_stored(array);
}

FileContents sound_file(Choices& choices) {
  const bool is_v3 = !choices.flag();
  const size_t top = 1 + choices.below(3);
  const size_t segments = top + choices.below(6);
  const Nag nag = synthetic_tile({.node_counts = {segments + choices.below(30), segments, top},
                                  .instances = choices.flag(),
                                  .seed = choices.below(4)});
  FileContents file;
  const size_t form = choices.below(6);
  if (form == 5) {
    add_container("/", nag.level(1).containers.at("sub"), is_v3, file);
    return file;
  }
  const bool is_lone_level = form == 4;
  for (int number = 0; number < 3; ++number) {
    if (is_lone_level && number != 1) continue;
    const std::string group =
        is_lone_level ? "/" : fmt::format("/{}_{}/", is_v3 ? "level" : "partition", number);
    for (const auto& [key, tensor] : nag.level(number).tensors) {
      if (key == "pos" || key == "rgb" || key.starts_with("edge_") || key == "super_index")
        file.datasets[group + key] = to_stored(tensor);
    }
    for (const auto& [key, csr] : nag.level(number).containers) {
      const char* folder = csr.kind == CsrKind::kCluster     ? "_cluster_"
                           : csr.kind == CsrKind::kHistogram ? "_csr_"
                           : is_v3                           ? "_instance_data_"
                                                             : "_obj_";
      add_container(fmt::format("{}{}/{}/", group, folder, key), csr, is_v3, file);
    }
  }
  return file;
}

void spoil_array(Choices& choices, StoredArray& array) {
  const size_t axis = choices.below(std::max<size_t>(array.shape.size(), 1));
  switch (choices.below(8)) {
    case 0:
      if (!array.values.empty())
        array.values[choices.below(array.values.size())] = choices.number();
      break;
    case 1:
      array.values.resize(choices.below(8));
      for (int64_t& value : array.values) value = choices.number();
      break;
    case 2:
      if (!array.shape.empty()) array.shape[axis] = choices.below(42);
      break;
    case 3:
      array.shape.resize(choices.below(4));
      for (hsize_t& extent : array.shape) extent = choices.below(10);
      break;
    case 4:
      std::ranges::reverse(array.shape);
      break;
    case 5:
      array.dtype = static_cast<DType>(choices.below(static_cast<size_t>(DType::kFloat64) + 1));
      break;
    case 6:
      array.is_big_endian = true;
      break;
    default:
      array.chunk_side = 1 + choices.below(4);
  }
}

void spoil_file(Choices& choices, FileContents& file) {
  const auto any_dataset = [&] {
    return std::next(file.datasets.begin(), static_cast<int>(choices.below(file.datasets.size())));
  };
  const auto any_group = [&] {
    const std::string& path = any_dataset()->first;
    return path.substr(0, path.rfind('/') + 1);
  };
  const auto chosen = any_dataset();
  switch (choices.below(10)) {
    case 0:
      file.datasets.erase(chosen);
      break;
    case 1: {
      const std::string group = any_group();
      std::erase_if(file.datasets, [&](const auto& one) { return one.first.starts_with(group); });
      break;
    }
    case 2:
    case 3: {
      const std::string group = any_group();
      spoil_array(choices, file.datasets[group + choices.key()] = chosen->second);
      break;
    }
    case 4: {
      const std::string group = any_group();
      const std::string link = group + choices.key();
      file.soft_links[link] = choices.flag() ? chosen->first : any_group();
      break;
    }
    case 5:
      spoil_array(choices, file.first_level.emplace(StoredArray{.values = {choices.number()}}));
      break;
    default:
      spoil_array(choices, chosen->second);
  }
}

// Calls `write(type, space, values)`, with int64 values for the library to convert.
void with_layout(const StoredArray& array, const auto& write) {
  const Handle type(H5Tcopy(library_type(array.dtype)));
  if (array.is_big_endian) H5Tset_order(*type, H5T_ORDER_BE);
  const Handle space(
      H5Screate_simple(static_cast<int>(array.shape.size()), array.shape.data(), nullptr));
  std::vector<int64_t> values(H5Sget_simple_extent_npoints(*space) + 1);
  for (size_t i = 0; i < values.size() && !array.values.empty(); ++i)
    values[i] = array.values[i % array.values.size()];
  write(*type, *space, values.data());
}

// What the library refuses, such as a dataset inside a dataset, is left out.
std::vector<uint8_t> bytes_of(const FileContents& contents) {
  const LibraryLock lock;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_core(*access, 1 << 16, false);
  const Handle file(H5Fcreate("/in memory", H5F_ACC_TRUNC, H5P_DEFAULT, *access));
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(*links, 1);
  for (const auto& [path, target] : contents.soft_links)
    H5Lcreate_soft(target.c_str(), *file, path.c_str(), *links, H5P_DEFAULT);
  for (const auto& entry : contents.datasets) {
    const StoredArray& array = entry.second;
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    if (array.chunk_side > 0 && !array.shape.empty()) {
      std::vector<hsize_t> chunk = array.shape;
      for (hsize_t& side : chunk) side = std::clamp<hsize_t>(side, 1, array.chunk_side);
      H5Pset_chunk(*creation, static_cast<int>(chunk.size()), chunk.data());
    }
    with_layout(array, [&](hid_t type, hid_t space, const int64_t* values) {
      const Handle dataset(
          H5Dcreate2(*file, entry.first.c_str(), type, space, *links, *creation, H5P_DEFAULT));
      H5Dwrite(*dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    });
  }
  if (contents.first_level) {
    with_layout(*contents.first_level, [&](hid_t type, hid_t space, const int64_t* values) {
      H5Awrite(*Handle(H5Acreate2(*file, "start_i_level", type, space, H5P_DEFAULT, H5P_DEFAULT)),
               H5T_NATIVE_INT64, values);
    });
  }
  H5Fflush(*file, H5F_SCOPE_LOCAL);
  const ssize_t size = H5Fget_file_image(*file, nullptr, 0);
  require(size > 0, "libhdf5 writes the file");
  std::vector<uint8_t> bytes(size);
  H5Fget_file_image(*file, bytes.data(), bytes.size());
  return bytes;
}

// Runs `action`, which may refuse the file with any error but an internal one.
void attempt(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    require(error.kind() != ErrorKind::kInternal, error.what());
  }
}

bool is_same(const NamedArray& first, const NamedArray& second) {
  const Array& a = first.array;
  const Array& b = second.array;
  if (first.name != second.name || a.shape() != b.shape()) return false;
  return is_integer(a.dtype()) && is_integer(b.dtype()) ? int64_values(a) == int64_values(b)
                                                        : std::ranges::equal(a.bytes(), b.bytes());
}

Index any_index(Choices& choices) {
  if (choices.flag()) return Slice{.step = choices.among<int64_t>({2, -1, -3, 1})};
  IndexList list(1 + choices.below(4));
  for (int64_t& position : list) position = static_cast<int64_t>(choices.below(9));
  return list;
}

// Whichever ways of reading the tile succeed must agree.
void use_each_way(const FileLocation& file, const LoadOptions& options,
                  const std::function<std::vector<Nag>(const Tile&)>& operation) {
  std::optional<Arrays> first;
  const TileUse use = [&](const Tile& tile) {
    const std::vector<Nag> elements = operation(tile);
    attempt([&] { flatten(batch(elements)); });
    const Arrays result = flatten(elements);
    if (!first) first = result;
    require(std::ranges::equal(*first, result, is_same), "each way of reading gives the same");
  };
  attempt([&] {
    const Tile opened = Tile::open(file, options);
    attempt([&] { use(opened); });
    attempt([&] { use(opened.preload()); });
    MappedTiles(32 << 20).use(file, options, use);
  });
}

void use_as_tile(Choices& choices, const FileLocation& file) {
  LoadOptions options;
  if (choices.flag()) {
    options.low = static_cast<int>(choices.below(3));
    options.high = static_cast<int>(choices.below(4)) - 1;
  }
  if (choices.flag()) options.keys = {choices.key(), choices.key(), choices.key()};
  const NodeIds node_ids = choices.among({NodeIds::kOmit, NodeIds::kAdd});

  if (choices.flag()) {
    std::vector<SelectStep> steps(choices.below(3));
    for (SelectStep& step : steps) step = {static_cast<int>(choices.below(3)), any_index(choices)};
    return use_each_way(file, options, [&](const Tile& tile) {
      return std::vector<Nag>(2, tile.select(steps, node_ids));
    });
  }
  SampleOptions sampling{.node_size = choices.flag(),
                         .drop_fraction = choices.among({0.0, 0.4, 0.99}),
                         .node_ids = node_ids};
  if (choices.flag()) sampling.points = {.n_min = 1, .n_max = 3};
  if (choices.flag()) sampling.crops = {.count = 3, .radius = 2, .cylinder = choices.flag()};
  if (choices.flag()) sampling.max_nodes = 1 + choices.below(4);
  use_each_way(file, options, [&](const Tile& tile) {
    return sample(std::vector(2, tile), sampling, 0).elements;
  });
  use_each_way(file, options, [&](const Tile& tile) {
    std::vector<Nag> nags;
    for (const Piece& piece : plan_pieces(tile, {.max_points = 9, .margin = 1}))
      nags.push_back(read_piece(tile, piece, sampling.node_size));
    return nags;
  });
}

void use_as_container(Choices& choices, const FileLocation& file) {
  const Container container =
      choices.flag() ? Container::open_sub(file, 1)
                     : Container::open(file, choices.among({"/", "level_0/_csr_/y", "_obj_/obj",
                                                            "level_1/_instance_data_/obj"}));
  const Index index = choices.flag() ? any_index(choices) : Index();
  attempt([&] { batch(std::vector(2, container.select(index))); });
  attempt([&] { batch(std::vector(2, container.select_clusters(index, true))); });
  attempt([&] { container.to_super_index(); });
  const ClusterPool pool(container);
  std::vector<ClusterPool::Pick> picks;
  picks.reserve(container.group_count());
  for (uint32_t cluster = 0; cluster < container.group_count(); ++cluster)
    picks.push_back({&pool, cluster});
  ClusterPool::collate(picks);
}

void fuzz(Choices choices) {
  FileContents contents = sound_file(choices);
  for (size_t left = choices.below(8); left > 0 && !contents.datasets.empty(); --left)
    spoil_file(choices, contents);

  const std::vector<uint8_t> bytes = bytes_of(contents);
  const int descriptor = ::memfd_create("tile", MFD_CLOEXEC);
  require(::write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes), "it is written");
  const FileLocation file{"a.h5", fmt::format("/proc/self/fd/{}", descriptor)};
  attempt([&] {
    switch (choices.below(16)) {
      case 15:
        find_faults(file);
        break;
      case 14:
        describe(file);
        break;
      case 13:
      case 12:
        use_as_container(choices, file);
        break;
      default:
        use_as_tile(choices, file);
    }
  });
  ::close(descriptor);
}

}  // namespace
}  // namespace sparsefeed::clusters

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  sparsefeed::clusters::fuzz(sparsefeed::clusters::Choices({data, size}));
  return 0;
}
