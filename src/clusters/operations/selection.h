#pragma once

#include <vector>

#include "clusters/layouts/lazy_nag.h"

namespace sparsefeed::clusters {

// Which nodes of a NAG are left after any number of steps, and how they are linked. It touches
// nothing but links, so that the features are read once, at the end, for the survivors alone.
// Levels are counted by position in the source, which must outlive it.
class Selection {
 public:
  // Levels below `floor` are left out until one of the extend calls adds them.
  explicit Selection(const LazyNag& source, size_t floor = 0);

  const LazyNag& source() const { return *source_; }
  size_t node_count(size_t level) const;

  // Keeps these distinct nodes in this order, their descendants in the order that they had, and
  // their ancestors ascending.
  void keep(size_t level, const Nodes& nodes);

  // The rest needs a call of keep() first.
  bool has_begun() const { return has_begun_; }

  // The source's number of each node.
  const Nodes& rows(size_t level) const { return rows_[level]; }
  // The link from a level to the one below.
  const Link& link(size_t level) const { return links_[level]; }

  // Adds the level below the floor: all children in the source's order, or else the given ones,
  // grouped by parent as `pointers` says.
  void extend_down();
  void extend_down(const Nodes& pointers, const Nodes& rows);

 private:
  void keep_rows(size_t level, const Nodes& nodes);

  const LazyNag* source_;
  size_t floor_;
  bool has_begun_ = false;
  std::vector<Nodes> rows_;
  std::vector<Link> links_;
};

}  // namespace sparsefeed::clusters
