// Lists of node numbers, and the linear-time passes that every operation is made of.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/array.h"
#include "clusters/arrays/csr.h"

namespace sparsefeed::clusters {

using Node = int32_t;

// An int32 Array seen as a flat list, so that a result leaves without a copy. Copies share.
class Nodes {
 public:
  Nodes() : Nodes(size_t{0}) {}
  // The contents start out undefined.
  explicit Nodes(size_t size) : Nodes(Array::of<Node>({size})) {}
  // The values must be known to fit.
  explicit Nodes(const Array& integers);

  static Nodes filled(size_t size, Node value);
  static Nodes iota(size_t size);

  size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  Node* begin() const { return values_.data(); }
  Node* end() const { return values_.data() + values_.size(); }
  Node& operator[](size_t position) const { return values_[position]; }
  const Array& array() const { return array_; }

  void truncate(size_t size);

 private:
  Array array_;
  std::span<Node> values_;
};

// values[positions[0]], values[positions[1]], ...
Nodes gather(const Nodes& values, const Nodes& positions);

// For these two, no node may be negative.
bool is_ascending(const Nodes& nodes);
bool is_strictly_ascending(const Nodes& nodes);

struct Runs {
  Nodes pointers;  // of the runs when they are put end to end; they wrap if the total is too large
  uint64_t total = 0;
};

// Each pair of `bounds` is a run. None if one is reversed, or not within 0 to `limit`.
std::optional<Runs> measure_runs(std::span<const Node> bounds, size_t limit);

// The group of each item.
Nodes owners_of(const Nodes& pointers);

// For each pair of `bounds`, the numbers from the first up to the second: `count` in all.
Nodes rows_of_runs(const Nodes& bounds, size_t count);

struct Renumbering {
  Nodes distinct;   // ascending
  Nodes positions;  // of each value in `distinct`
};

// Numbers the distinct values from 0 up. No value may be negative.
Renumbering renumber(const Nodes& values);

// What ties two levels together, in both directions.
struct Link {
  Nodes pointers;  // with `members`, the upper level's "sub"
  Nodes members;
  Nodes parents;  // the lower level's "super_index"

  Csr cluster() const { return make_cluster(pointers.array(), members.array()); }
};

// A stable counting sort: each parent's members come out ascending.
Link link_up(const Nodes& parents, size_t parent_count);

struct Descent {
  Link link;     // to the points that are left, renumbered
  Nodes points;  // their former numbers, ascending
};

// The cluster's pointers and the range of its members must have been checked. These two throw if a
// member repeats, and blame `place`.
Descent link_down(const Csr& cluster, const std::string& place);
// The cluster of each member. Here the members must also be below their count.
Nodes parents_of(const Csr& cluster, const std::string& place);

}  // namespace sparsefeed::clusters
