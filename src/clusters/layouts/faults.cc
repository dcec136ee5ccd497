#include "clusters/layouts/faults.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "clusters/arrays/keys.h"
#include "clusters/layouts/csr_layout.h"
#include "clusters/layouts/nag_layout.h"

namespace sparsefeed::clusters {
namespace {

using Names = std::vector<std::string>;

// Loading lets positions that are not finite through, but no crop would ever hold such a point.
void check_finite(const Array& pos, const std::string& place) {
  if (is_integer(pos.dtype())) return;
  const auto check = [&](auto values) {
    const auto bad = std::ranges::find_if(values, [](auto value) { return !std::isfinite(value); });
    if (bad == values.end()) return;
    fail(ErrorKind::kDamaged, "{} holds {} in row {}", place, *bad,
         (bad - values.begin()) / pos.shape()[1]);
  };
  if (pos.dtype() == DType::kFloat64) {
    check(pos.values<double>());
  } else {
    const Array wide = convert(pos, DType::kFloat32);
    check(wide.values<float>());
  }
}

void check_members(const LazyCsr& source, const Csr& csr) {
  if (csr.kind == CsrKind::kCluster) parents_of(csr, source.columns[0].values.place());
}

class Search {
 public:
  explicit Search(const FileLocation& file) : file_(file) {}

  Names run() && {
    attempt([&](const Group& root) {
      if (is_container(root)) {
        const LazyCsr source = open_csr(root, std::nullopt);
        check_members(source, source.read());
        return;
      }
      const StoredLevels levels = find_levels(root);
      for (int level = levels.first; level <= levels.last; ++level) {
        for (const std::string& key : keys_of(levels, level)) check_key(levels, level, key);
        if (level > levels.first) check_link(level);
      }
      // Some limits are on the file as a whole.
      if (faults_.empty()) open_nag(root, {});
    });
    return std::move(faults_);
  }

 private:
  // Runs a check and notes its error. Each check opens the file anew, since what is opened counts
  // against the file's limit.
  template <class Check>
  void attempt(const Check& check) {
    try {
      check(Group::open(file_, "/"));
    } catch (const Error& error) {
      if (std::ranges::count(faults_, error.what()) == 0) faults_.emplace_back(error.what());
    }
  }

  Names keys_of(const StoredLevels& levels, int level) {
    Names keys;
    attempt([&](const Group& root) {
      const Group group = levels.open(root, level);
      keys = group.names();
      for (const char* name : kContainerFolders) {
        if (!group.has(name)) continue;
        const Group folder = group.group(name);
        keys.insert(keys.end(), folder.names().begin(), folder.names().end());
      }
    });
    return keys;
  }

  void check_key(const StoredLevels& levels, int level, const std::string& key) {
    attempt([&](const Group& root) {
      // A load leaves text and the like out, unless the tile's structure needs that key.
      const Group group = levels.open(root, level);
      const bool is_needed = key == kPos || key == kSuperIndex || key == kEdgeIndex;
      if (!is_needed && group.has(key) && !group.is_group(key) && !group.holds_numbers(key)) return;
      const LazyNag source = open_nag(root, {level, level, Names{key}});
      const Level loaded = source.read().levels[0];
      if (key == kPos) check_finite(loaded.tensors.at(kPos), source.levels[0].pos->place());
      for (const auto& [name, csr] : loaded.containers)
        check_members(source.levels[0].containers.at(name), csr);
    });
  }

  void check_link(int upper) {
    attempt([&](const Group& root) {
      open_nag(root, {upper - 1, upper, Names{kSub}, Names{kSuperIndex}}).read();
    });
  }

  const FileLocation& file_;
  Names faults_;
};

}  // namespace

Names find_faults(const FileLocation& file) { return Search(file).run(); }

}  // namespace sparsefeed::clusters
