#include "clusters/operations/tile.h"

#include "base/error.h"
#include "clusters/arrays/keys.h"
#include "clusters/layouts/nag_layout.h"
#include "clusters/operations/extract.h"
#include "clusters/operations/preload.h"
#include "clusters/operations/resolve.h"

namespace sparsefeed::clusters {
namespace {

void add_unchanged_ids(Nag& nag) {
  for (Level& level : nag.levels) {
    level.tensors.try_emplace(kNodeId, Nodes::iota(level.node_count).array());
  }
  Level& lowest = nag.levels.front();
  if (const auto sub = lowest.containers.find(kSub); sub != lowest.containers.end()) {
    lowest.tensors.try_emplace(kSubId, Nodes::iota(sub->second.columns[0].values.rows()).array());
  }
}

}  // namespace

Tile Tile::open(const FileLocation& file, const LoadOptions& options) {
  return Tile(std::make_shared<LazyNag>(open_nag(Group::open(file, "/"), options)));
}

Tile::Tile(const Nag& nag) : source_(std::make_shared<LazyNag>(as_lazy(nag))) {}

int Tile::first_level() const { return source_->first_level; }
int Tile::last_level() const { return source_->last_level(); }
uint64_t Tile::byte_size() const { return source_->byte_size(); }
Nag Tile::load() const { return source_->read(); }

Tile Tile::preload() const { return Tile(std::make_shared<LazyNag>(clusters::preload(*source_))); }

size_t Tile::node_count(int level) const {
  return source_->levels[source_->position_of(level)].node_count;
}

Nag Tile::select(std::span<const SelectStep> steps, NodeIds node_ids) const {
  Selection selection(*source_);
  for (const SelectStep& step : steps) {
    const size_t level = source_->position_of(step.level);
    if (std::holds_alternative<Everything>(step.index)) continue;
    const std::string place = fmt::format("{}: level {}", source_->name, step.level);
    const Nodes nodes = resolve(step.index, selection.node_count(level), Repeats::kRefused, place);
    if (nodes.empty()) fail(ErrorKind::kInvalidArgument, "{}: the index keeps no node", place);
    selection.keep(level, nodes);
  }
  if (selection.has_begun()) return std::move(extract({&selection, 1}, node_ids).front());

  Nag nag = load();
  if (node_ids == NodeIds::kAdd) add_unchanged_ids(nag);
  return nag;
}

}  // namespace sparsefeed::clusters
