#pragma once

#include <gtest/gtest.h>
#include <hdf5.h>

#include <functional>
#include <string>
#include <vector>

#include "clusters/hdf5/library.h"
#include "clusters/operations/container.h"
#include "clusters/operations/tile.h"
#include "support/errors.h"
#include "support/files.h"

namespace sparsefeed::clusters {

using Ints = std::vector<int64_t>;

Array ints(const Ints& values, Array::Shape shape = {});
Array floats(const std::vector<float>& values, Array::Shape shape = {});

// Integers as they are, float32 and float64 truncated, float16 as its bytes.
Ints values_of(const Array& array);
// The array that flatten() calls `name`.
Ints values_of(const Nag& nag, const std::string& name);
std::vector<std::string> names_of(const Arrays& arrays);

// Same names, shapes and values, whatever the width of integers.
::testing::AssertionResult same(const Arrays& first, const Arrays& second);
::testing::AssertionResult same(const Csr& first, const Csr& second);
::testing::AssertionResult same(const Nag& first, const Nag& second);

// Each sub is the inverse of the super_index below it, and each edge joins two nodes.
::testing::AssertionResult is_consistent(const Nag& nag);

// Pointers [0,2,5,5,7], members [4,1,6,0,3,5,2].
Csr tiny_cluster();
// 6, 3 and 2 nodes. Each node's pos is its number.
Nag tiny_nag();

Nag select(const Tile& tile, int level, Index index, NodeIds node_ids = NodeIds::kOmit);

// One file that a test writes and then edits with libhdf5.
class FileTest : public ::testing::Test {
 protected:
  void edit(const std::function<void(hid_t)>& change) const;
  void remove(const std::string& path) const;
  void rename(const std::string& from, const std::string& to) const;
  // These replace what is there. Without `data`, nothing is written.
  void put(const std::string& path, const Array& array, hid_t creation = H5P_DEFAULT) const;
  void put(const std::string& path, hid_t type, const std::vector<hsize_t>& shape, const void* data,
           hid_t creation = H5P_DEFAULT) const;

  static Handle compressed(const std::vector<hsize_t>& chunk);

  test::TempFolder folder;
  FileLocation file{"a.h5", folder.path() / "a.h5"};
};

}  // namespace sparsefeed::clusters
