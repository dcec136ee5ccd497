#include "clusters/arrays/nodes.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "clusters/arrays/loops.h"
#include "clusters/arrays/numbers.h"

namespace sparsefeed::clusters {
namespace {

// Past this many bitmap words per value, clearing and scanning the bitmap costs more than a sort.
constexpr size_t kMaxWordsPerValue = 16;

// Most groups of a histogram have one item, and a stretch of those needs no loop for each.
constexpr size_t kStretch = 32;
// Writing so many at a time, past a group's end, costs less than a loop of the group's own length.
constexpr Node kBurst = 16;

// With no early exit the loop is vectorized.
bool rises_by(Node least, const Nodes& nodes) {
  return run_loop(nodes.size(), [least, list = std::span<const Node>(nodes)] {
    Node signs = 0;
    for (size_t i = 1; i < list.size(); ++i) signs |= list[i] - list[i - 1] - least;
    return signs >= 0;
  });
}

Renumbering renumber_by_sorting(const Nodes& values) {
  Renumbering result{Nodes(values.size()), Nodes(values.size())};
  auto& [distinct, positions] = result;
  std::ranges::copy(values, distinct.begin());
  std::sort(distinct.begin(), distinct.end());
  distinct.truncate(std::unique(distinct.begin(), distinct.end()) - distinct.begin());
  for (size_t i = 0; i < values.size(); ++i) {
    const Node* found = std::lower_bound(distinct.begin(), distinct.end(), values[i]);
    positions[i] = static_cast<Node>(found - distinct.begin());
  }
  return result;
}

// A bit and a half per possible value stay in cache where a table of new numbers would not.
Renumbering renumber_by_bitmap(const Nodes& values, size_t word_count) {
  std::vector<uint64_t> present(word_count);
  for (const uint32_t value : values) present[value / 64] |= uint64_t{1} << (value % 64);

  const Nodes before(word_count);
  Node count = 0;
  for (size_t word = 0; word < word_count; ++word) {
    before[word] = count;
    count += std::popcount(present[word]);
  }
  // Filling brings the array into the cache faster than scattered stores do.
  Renumbering result{Nodes::filled(count, 0), Nodes(values.size())};
  for (size_t i = 0; i < values.size(); ++i) {
    const uint32_t value = values[i];
    const uint64_t below = (uint64_t{1} << (value % 64)) - 1;
    const Node position = before[value / 64] + std::popcount(present[value / 64] & below);
    result.positions[i] = position;
    result.distinct[position] = static_cast<Node>(value);
  }
  return result;
}

[[noreturn]] void fail_repeated(const std::string& place) {
  fail(ErrorKind::kDamaged, "{} lists a member twice", place);
}

void scatter_parents(const Nodes& pointers, const Nodes& members, const Nodes& parents) {
  // Stores that miss the cache wait in line, and prefetches do not.
  constexpr ptrdiff_t kPrefetchMembers = 48;
  const Node* member = members.begin();
  const Node* const last = members.end();
  Node* const out = parents.begin();
  for (size_t group = 0; group + 1 < pointers.size(); ++group) {
    for (const Node* end = members.begin() + pointers[group + 1]; member != end; ++member) {
      if (last - member > kPrefetchMembers) __builtin_prefetch(out + member[kPrefetchMembers], 1);
      out[*member] = static_cast<Node>(group);
    }
  }
}

}  // namespace

Nodes::Nodes(const Array& integers)
    : array_(convert(integers, DType::kInt32)), values_(array_.values<Node>()) {}

Nodes Nodes::filled(size_t size, Node value) {
  Nodes nodes(size);
  std::ranges::fill(nodes, value);
  return nodes;
}

Nodes Nodes::iota(size_t size) {
  Nodes nodes(size);
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

void Nodes::truncate(size_t size) {
  array_.truncate(size);
  values_ = values_.first(size);
}

Nodes gather(const Nodes& values, const Nodes& positions) {
  Nodes result(positions.size());
  std::ranges::transform(positions, result.begin(), [&](Node at) { return values[at]; });
  return result;
}

bool is_ascending(const Nodes& nodes) { return rises_by(0, nodes); }
bool is_strictly_ascending(const Nodes& nodes) { return rises_by(1, nodes); }

std::optional<Runs> measure_runs(std::span<const Node> bounds, size_t limit) {
  Runs runs{Nodes(bounds.size() / 2 + 1)};
  runs.pointers[0] = 0;
  // Unsigned, so that a negative bound is a large one.
  const std::span pairs(reinterpret_cast<const uint32_t*>(bounds.data()), bounds.size());
  const bool are_sound = run_loop(pairs.size(), [&, most = static_cast<uint32_t>(limit)] {
    uint64_t total = 0;
    uint32_t faults = 0;
    for (size_t first = 0; first < pairs.size(); first += 2 * kStretch) {
      Node* __restrict out = runs.pointers.begin() + 1 + first / 2;
      const std::span stretch = pairs.subspan(first, std::min(2 * kStretch, pairs.size() - first));
      const auto count = static_cast<uint32_t>(stretch.size() / 2);
      uint32_t others = 0;
      for (size_t i = 0; i < count; ++i) {
        const uint32_t start = stretch[2 * i];
        const uint32_t stop = stretch[2 * i + 1];
        faults |= (start > stop ? 1 : 0) | (stop > most ? 1 : 0);
        others |= (stop - start) ^ 1;
        out[i] = static_cast<Node>(static_cast<uint32_t>(total) + static_cast<uint32_t>(i) + 1);
      }
      if (others == 0) {
        total += count;
        continue;
      }
      for (size_t i = 0; i < count; ++i)
        out[i] = static_cast<Node>(total += stretch[2 * i + 1] - stretch[2 * i]);
    }
    runs.total = total;
    return faults == 0;
  });
  return are_sound ? std::optional(std::move(runs)) : std::nullopt;
}

Nodes owners_of(const Nodes& pointers) {
  const Node total = pointers[pointers.size() - 1];
  Nodes owners(static_cast<size_t>(total) + kBurst);
  run_loop(total, [out = owners.begin(), starts = std::span<const Node>(pointers)] {
    for (size_t group = 0; group + 1 < starts.size(); ++group) {
      for (Node at = starts[group], stop = starts[group + 1]; at < stop; at += kBurst)
        std::fill_n(out + at, kBurst, static_cast<Node>(group));
    }
  });
  owners.truncate(total);
  return owners;
}

Nodes rows_of_runs(const Nodes& bounds, size_t count) {
  Nodes rows(count + kStretch + kBurst);
  run_loop(count, [row = rows.begin(), pairs = std::span<const Node>(bounds)] {
    Node* __restrict out = row;
    for (size_t first = 0; first < pairs.size(); first += 2 * kStretch) {
      const std::span stretch = pairs.subspan(first, std::min(2 * kStretch, pairs.size() - first));
      const size_t runs = stretch.size() / 2;
      Node others = 0;
      for (size_t i = 0; i < runs; ++i) {
        out[i] = stretch[2 * i];
        others |= (stretch[2 * i + 1] - stretch[2 * i]) ^ 1;
      }
      if (others == 0) {
        out += runs;
        continue;
      }
      for (size_t i = 0; i < runs; ++i) {
        const Node length = stretch[2 * i + 1] - stretch[2 * i];
        for (Node at = 0; at < length; at += kBurst) {
          const Node next = stretch[2 * i] + at;
          for (Node j = 0; j < kBurst; ++j) out[at + j] = next + j;
        }
        out += length;
      }
    }
  });
  rows.truncate(count);
  return rows;
}

Renumbering renumber(const Nodes& values) {
  const size_t word_count = extremes_of(values.array()).max / 64 + 1;
  if (word_count > kMaxWordsPerValue * values.size()) return renumber_by_sorting(values);
  return run_loop(values.size(), [&] { return renumber_by_bitmap(values, word_count); });
}

Link link_up(const Nodes& parents, size_t parent_count) {
  Link link{Nodes::filled(parent_count + 1, 0), Nodes(parents.size()), parents};
  // Each entry counts a parent's children, then marks where the next one goes, and so ends up
  // where the following parent starts.
  Node* const next = link.pointers.begin() + 1;
  for (const Node parent : parents) ++next[parent];
  std::exclusive_scan(next, next + parent_count, next, 0);
  for (size_t child = 0; child < parents.size(); ++child) {
    link.members[next[parents[child]]++] = static_cast<Node>(child);
  }
  return link;
}

Descent link_down(const Csr& cluster, const std::string& place) {
  auto [points, members] = renumber(Nodes(cluster.columns[0].values));
  if (points.size() != members.size()) fail_repeated(place);
  // The array is filled only to bring it into the cache.
  Link link{Nodes(cluster.pointers), members, Nodes::filled(members.size(), 0)};
  scatter_parents(link.pointers, link.members, link.parents);
  return {std::move(link), std::move(points)};
}

Nodes parents_of(const Csr& cluster, const std::string& place) {
  const Nodes members(cluster.columns[0].values);
  Nodes parents = Nodes::filled(members.size(), -1);
  scatter_parents(Nodes(cluster.pointers), members, parents);
  // There are as many members as points, so a repeat leaves some point out.
  if (std::accumulate(parents.begin(), parents.end(), 0, std::bit_or<>()) < 0) fail_repeated(place);
  return parents;
}

}  // namespace sparsefeed::clusters
