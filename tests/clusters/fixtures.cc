#include "clusters/fixtures.h"

#include <algorithm>

#include "clusters/arrays/flatten.h"
#include "clusters/arrays/numbers.h"

namespace sparsefeed::clusters {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

template <class T>
Array array_of(const std::vector<T>& values, Array::Shape shape) {
  Array array = Array::of<T>(shape.empty() ? Array::Shape{values.size()} : std::move(shape));
  std::ranges::copy(values, array.values<T>().begin());
  return array;
}

Level numbered_level(size_t node_count) {
  std::vector<float> pos(node_count);
  for (size_t node = 0; node < node_count; ++node) pos[node] = static_cast<float>(node);
  return {.node_count = node_count, .tensors = {{"pos", floats(pos, {node_count, 1})}}};
}

Handle with_parents() {
  Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(*links, 1);
  return links;
}

}  // namespace

Array ints(const Ints& values, Array::Shape shape) {
  return narrowed(array_of(values, std::move(shape)));
}

Array floats(const std::vector<float>& values, Array::Shape shape) {
  return array_of(values, std::move(shape));
}

Ints values_of(const Array& array) {
  if (is_integer(array.dtype())) return int64_values(array);
  if (array.dtype() == DType::kFloat16) return {array.bytes().begin(), array.bytes().end()};
  const Array wide = convert(array, DType::kFloat64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

Ints values_of(const Nag& nag, const std::string& name) {
  for (const NamedArray& entry : flatten(nag)) {
    if (entry.name == name) return values_of(entry.array);
  }
  ADD_FAILURE() << "no array is named " << name;
  return {};
}

std::vector<std::string> names_of(const Arrays& arrays) {
  std::vector<std::string> names(arrays.size());
  std::ranges::transform(arrays, names.begin(), &NamedArray::name);
  return names;
}

AssertionResult same(const Arrays& first, const Arrays& second) {
  if (names_of(first) != names_of(second)) return AssertionFailure() << "the names differ";
  for (size_t i = 0; i < first.size(); ++i) {
    const Array& a = first[i].array;
    const Array& b = second[i].array;
    const bool equal = is_integer(a.dtype()) ? values_of(a) == values_of(b)
                                             : std::ranges::equal(a.bytes(), b.bytes());
    if (!equal || a.shape() != b.shape()) return AssertionFailure() << first[i].name << " differs";
  }
  return AssertionSuccess();
}

AssertionResult same(const Csr& first, const Csr& second) {
  return same(flatten(first), flatten(second));
}

AssertionResult same(const Nag& first, const Nag& second) {
  return same(flatten(first), flatten(second));
}

AssertionResult is_consistent(const Nag& nag) {
  for (size_t i = 1; i < nag.levels.size(); ++i) {
    const Level& level = nag.levels[i];
    const Ints pointers = values_of(level.containers.at("sub").pointers);
    const Ints members = values_of(level.containers.at("sub").columns[0].values);
    Ints parents(nag.levels[i - 1].node_count, -1);
    for (size_t node = 0; node < level.node_count; ++node) {
      for (int64_t j = pointers.at(node); j < pointers.at(node + 1); ++j) {
        parents.at(members.at(j)) = static_cast<int64_t>(node);
      }
    }
    if (members.size() != parents.size() ||
        parents != values_of(nag.levels[i - 1].tensors.at("super_index"))) {
      return AssertionFailure() << "the links below level " << i << " disagree";
    }
    const Array& edges = level.tensors.at("edge_index");
    const auto [min, max] = extremes_of(edges);
    if (min < 0 || max >= static_cast<int64_t>(level.node_count) ||
        edges.shape()[1] != level.tensors.at("edge_attr").rows()) {
      return AssertionFailure() << "the edges of level " << i << " are wrong";
    }
  }
  return AssertionSuccess();
}

Csr tiny_cluster() { return make_cluster(ints({0, 2, 5, 5, 7}), ints({4, 1, 6, 0, 3, 5, 2})); }

Nag tiny_nag() {
  Nag nag{.levels = {numbered_level(6), numbered_level(3), numbered_level(2)}};
  nag.levels[0].tensors["super_index"] = ints({1, 0, 1, 2, 0, 2});
  nag.levels[0].containers["y"] = {.kind = CsrKind::kHistogram,
                                   .pointers = ints({0, 1, 3, 4, 5, 5, 5}),
                                   .columns = {{ints({0, 0, 2, 1, 2})}, {ints({1, 2, 3, 4, 200})}},
                                   .width = 3};
  nag.levels[1].containers["sub"] = make_cluster(ints({0, 2, 4, 6}), ints({4, 1, 0, 2, 5, 3}));
  nag.levels[1].tensors["super_index"] = ints({1, 0, 1});
  nag.levels[1].tensors["edge_index"] = ints({0, 0, 1, 1, 2, 2}, {2, 3});
  nag.levels[1].tensors["edge_attr"] = floats({10, 11, 12}, {3, 1});
  nag.levels[2].containers["sub"] = make_cluster(ints({0, 1, 3}), ints({1, 0, 2}));
  return nag;
}

Nag select(const Tile& tile, int level, Index index, NodeIds node_ids) {
  const SelectStep step{level, std::move(index)};
  return tile.select({&step, 1}, node_ids);
}

void FileTest::edit(const std::function<void(hid_t)>& change) const {
  const LibraryLock lock;
  const Handle opened(exists(file.path)
                          ? H5Fopen(file.path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)
                          : H5Fcreate(file.path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
  ASSERT_TRUE(opened);
  change(*opened);
}

void FileTest::remove(const std::string& path) const {
  edit([&](hid_t id) { ASSERT_GE(H5Ldelete(id, path.c_str(), H5P_DEFAULT), 0); });
}

void FileTest::rename(const std::string& from, const std::string& to) const {
  edit([&](hid_t id) {
    ASSERT_GE(H5Lmove(id, from.c_str(), id, to.c_str(), *with_parents(), H5P_DEFAULT), 0);
  });
}

void FileTest::put(const std::string& path, const Array& array, hid_t creation) const {
  put(path, library_type(array.dtype()), {array.shape().begin(), array.shape().end()},
      array.bytes().data(), creation);
}

void FileTest::put(const std::string& path, hid_t type, const std::vector<hsize_t>& shape,
                   const void* data, hid_t creation) const {
  edit([&](hid_t id) {
    H5Ldelete(id, path.c_str(), H5P_DEFAULT);
    const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
    const Handle dataset(
        H5Dcreate2(id, path.c_str(), type, *space, *with_parents(), creation, H5P_DEFAULT));
    ASSERT_TRUE(dataset);
    if (data == nullptr) return;
    ASSERT_GE(H5Dwrite(*dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data), 0);
  });
}

Handle FileTest::compressed(const std::vector<hsize_t>& chunk) {
  Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_chunk(*creation, static_cast<int>(chunk.size()), chunk.data());
  H5Pset_shuffle(*creation);
  H5Pset_deflate(*creation, 1);
  return creation;
}

}  // namespace sparsefeed::clusters
