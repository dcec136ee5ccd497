#include "clusters/arrays/flatten.h"

#include <array>

#include "clusters/arrays/numbers.h"

namespace sparsefeed::clusters {
namespace {

// A slash divides a name on the wire, so one within a key goes as U+2215, which no key can hold.
std::string on_the_wire(const std::string& key) {
  std::string name;
  for (const char letter : key) name += letter == '/' ? "\u2215" : std::string(1, letter);
  return name;
}

void append(Arrays& out, const std::string& prefix, Arrays arrays) {
  for (auto& [name, array] : arrays) out.push_back({prefix + name, std::move(array)});
}

void append(Arrays& out, const std::string& prefix, const std::map<std::string, Array>& arrays) {
  for (const auto& [name, array] : arrays) out.push_back({prefix + on_the_wire(name), array});
}

}  // namespace

Arrays flatten(const Csr& csr) {
  Arrays arrays = {{"pointers", csr.pointers}};
  Array flags = Array::of<uint8_t>({csr.columns.size()});
  for (size_t i = 0; i < csr.columns.size(); ++i) {
    arrays.push_back({column_name(csr.kind, i), csr.columns[i].values});
    flags.bytes()[i] = csr.columns[i].is_index;
  }
  if (csr.kind == CsrKind::kGeneric) arrays.push_back({"is_index_value", flags});
  if (csr.kind == CsrKind::kHistogram) {
    const std::array shape = {static_cast<int64_t>(csr.group_count()),
                              static_cast<int64_t>(csr.width)};
    arrays.push_back({"shape", int64_array(shape)});
  }
  if (csr.sizes) arrays.push_back({"sizes", *csr.sizes});
  return arrays;
}

Arrays flatten(const ClusterSelection& selection) {
  Arrays arrays = flatten(selection.cluster);
  if (selection.update) {
    if (const auto& idx_sub = selection.update->idx_sub) arrays.push_back({"idx_sub", *idx_sub});
    arrays.push_back({"sub_super", selection.update->sub_super});
  }
  return arrays;
}

Arrays flatten(const Nag& nag) {
  Arrays arrays;
  int number = nag.first_level;
  for (const Level& level : nag.levels) {
    const std::string prefix = std::to_string(number++) + "/";
    const std::array node_count = {static_cast<int64_t>(level.node_count)};
    arrays.push_back({prefix + "_num_nodes", int64_array(node_count)});
    append(arrays, prefix, level.tensors);
    for (const auto& [key, csr] : level.containers)
      append(arrays, prefix + on_the_wire(key) + "/", flatten(csr));
    append(arrays, prefix + "_slice_dict/", level.slices);
    append(arrays, prefix + "_inc_dict/", level.increments);
  }
  return arrays;
}

Arrays flatten(std::span<const Nag> nags) {
  Arrays arrays;
  for (size_t i = 0; i < nags.size(); ++i)
    append(arrays, std::to_string(i) + "/", flatten(nags[i]));
  return arrays;
}

}  // namespace sparsefeed::clusters
