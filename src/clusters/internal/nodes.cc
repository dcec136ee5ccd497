#include "clusters/internal/nodes.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "clusters/internal/numbers.h"

namespace sparsefeed::clusters {
namespace {

// Past this many bitmap words per value, clearing and scanning the bitmap costs more than a sort.
constexpr size_t kMaxWordsPerValue = 32;

// Without -mpopcnt, std::popcount is a library call.
constexpr Node count_bits(uint32_t bits) {
  bits -= (bits >> 1) & 0x55555555;
  bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333);
  return static_cast<Node>((((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101) >> 24);
}

// With no early exit the loop is vectorized.
bool rises_by(Node least, const Nodes& nodes) {
  Node signs = 0;
  for (size_t i = 1; i < nodes.size(); ++i) signs |= nodes[i] - nodes[i - 1] - least;
  return signs >= 0;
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

// Two bits per possible value stay in cache where a table of new numbers would not.
Renumbering renumber_by_bitmap(const Nodes& values, size_t word_count) {
  struct Word {
    uint32_t present = 0;
    Node before = 0;
  };
  std::vector<Word> words(word_count);
  for (const uint32_t value : values) words[value / 32].present |= 1U << (value % 32);

  Node count = 0;
  for (Word& word : words) {
    word.before = count;
    count += count_bits(word.present);
  }
  Renumbering result{Nodes(count), Nodes(values.size())};
  Node* const distinct = result.distinct.begin();
  Node* position = result.positions.begin();
  for (const uint32_t value : values) {
    const Word word = words[value / 32];
    const Node rank = word.before + count_bits(word.present & ((1U << (value % 32)) - 1));
    distinct[rank] = static_cast<Node>(value);
    *position++ = rank;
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

Renumbering renumber(const Nodes& values) {
  const size_t word_count = extremes_of(values.array()).max / 32 + 1;
  return word_count > kMaxWordsPerValue * values.size() ? renumber_by_sorting(values)
                                                        : renumber_by_bitmap(values, word_count);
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
  Link link{Nodes(cluster.pointers), members, Nodes(members.size())};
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
