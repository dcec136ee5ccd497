#include "clusters/operations/selection.h"

#include <algorithm>

namespace sparsefeed::clusters {
namespace {

Descent descend(const LazyCsr& children, const Nodes& parents) {
  return link_down(children.take(parents), children.columns[0].values.place());
}

}  // namespace

Selection::Selection(const LazyNag& source, size_t floor)
    : source_(&source), floor_(floor), rows_(source.levels.size()), links_(source.levels.size()) {}

size_t Selection::node_count(size_t level) const {
  return has_begun_ ? rows_[level].size() : source_->levels[level].node_count;
}

void Selection::keep(size_t level, const Nodes& nodes) {
  keep_rows(level, nodes);

  Nodes kept = nodes;
  for (size_t upper = level; upper > floor_; --upper) {
    const Descent descent = descend(
        has_begun_ ? as_lazy(links_[upper].cluster(), source_->name) : source_->children(upper),
        kept);
    links_[upper] = descent.link;
    kept = descent.points;
    keep_rows(upper - 1, kept);
  }

  kept = nodes;
  for (size_t upper = level + 1; upper < rows_.size(); ++upper) {
    const auto [parents, positions] = renumber(has_begun_ ? gather(links_[upper].parents, kept)
                                                          : source_->parents(upper - 1, kept));
    links_[upper] = link_up(positions, parents.size());
    kept = parents;
    keep_rows(upper, kept);
  }
  has_begun_ = true;
}

void Selection::extend_down() {
  const Descent descent = descend(source_->children(floor_), rows_[floor_]);
  links_[floor_] = descent.link;
  rows_[--floor_] = descent.points;
}

void Selection::extend_down(const Nodes& pointers, const Nodes& rows) {
  links_[floor_] = {pointers, Nodes::iota(rows.size()), owners_of(pointers)};
  rows_[--floor_] = rows;
}

void Selection::keep_rows(size_t level, const Nodes& nodes) {
  rows_[level] = has_begun_ ? gather(rows_[level], nodes) : nodes;
}

}  // namespace sparsefeed::clusters
