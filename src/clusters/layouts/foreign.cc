#include "clusters/layouts/foreign.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "clusters/arrays/keys.h"
#include "clusters/arrays/numbers.h"

namespace sparsefeed::clusters {
namespace {

constexpr size_t kMostListed = 12;

std::string entry_of(const Group& group, const std::string& name) {
  try {
    if (group.is_group(name)) return quote(name) + " (a group)";
    const LazyArray array = group.dataset(name);
    return fmt::format("{} ({})", quote(name), type_and_shape(array.dtype(), array.shape()));
  } catch (const Error&) {
    return quote(name);  // text, a link, or whatever else is never read
  }
}

[[noreturn]] void fail_foreign(const Group& group, std::string_view needs) {
  const std::vector<std::string>& names = group.names();
  std::string held;
  for (size_t i = 0; i < std::min(names.size(), kMostListed); ++i)
    held += (i == 0 ? "" : ", ") + entry_of(group, names[i]);
  if (names.size() > kMostListed) held += fmt::format(" and {} more", names.size() - kMostListed);
  fail(ErrorKind::kMismatch,
       "{} is not in a layout of Superpoint Transformer's: it holds {}, and {} (docs/clusters.md)",
       group.place(), held, needs);
}

bool belongs_in_container(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"points", "columns", "values", "shape", "obj", "count", "y", "is_index_value", "__sizes__"});
  return std::ranges::count(kNames, name) != 0 || name.starts_with("value_") ||
         name.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

// An empty group says nothing of its writer, and is left to be reported as an interrupted write.
void refuse_foreign_data(const Group& group) {
  const auto has = [&](const char* name) { return group.has(name); };
  if (group.names().empty() || has(kSuperIndex) || std::ranges::any_of(kContainerFolders, has))
    return;
  if (has(kPos) && !group.is_group(kPos) && group.dataset(kPos).shape().size() == 2) return;
  fail_foreign(group, "a tile has groups such as level_0, or a pos with a row for each point");
}

void refuse_foreign_container(const Group& group) {
  if (group.has("pointers") || std::ranges::all_of(group.names(), belongs_in_container)) return;
  fail_foreign(group, "a container has pointers, with columns such as value_0");
}

}  // namespace sparsefeed::clusters
