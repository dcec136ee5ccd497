#include "clusters/operations/pieces.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <queue>

#include "base/error.h"
#include "clusters/arrays/keys.h"
#include "clusters/arrays/limits.h"
#include "clusters/operations/extract.h"
#include "clusters/operations/segments.h"

namespace sparsefeed::clusters {
namespace {

using Rank = Piece::Rank;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A core of at most max_points / this is not halved again. Its margin is narrowed instead, so that
// a wide margin cannot multiply the work without bound.
constexpr uint64_t kSmallestCoreShare = 4;

// The positions of a tile's level-1 nodes.
class Positions {
 public:
  explicit Positions(const LazyLevel& level)
      : coordinates_(read_coordinates(level, /*cylinder=*/false)),
        values_(coordinates_.values<double>()),
        count_(level.node_count) {
    if (!std::ranges::all_of(values_, [](double value) { return std::isfinite(value); })) {
      fail(ErrorKind::kMismatch, "{} cannot be cut into pieces: a pos is not finite", level.place);
    }
  }

  Rank along(size_t axis, Node node) const { return {values_[axis * count_ + node], node}; }

  bool is_in_core(const Piece& piece, Node node) const {
    for (size_t axis = 0; axis < piece.axes.size(); ++axis) {
      const Rank rank = along(axis, node);
      if (rank < piece.axes[axis].first || rank >= piece.axes[axis].end) return false;
    }
    return true;
  }

  Rank from_box(const Piece& piece, Node node) const {
    double squared = 0;
    for (size_t axis = 0; axis < piece.axes.size(); ++axis) {
      const double at = along(axis, node).first;
      const double gap = std::max({piece.axes[axis].low - at, at - piece.axes[axis].high, 0.0});
      squared += gap * gap;
    }
    return {squared, node};
  }

 private:
  Array coordinates_;
  std::span<const double> values_;
  size_t count_;
};

// Halves a tile's level-1 nodes until each part fits with its margin.
class Planner {
 public:
  Planner(const LazyNag& source, const PieceOptions& options)
      : name_(source.name),
        options_(options),
        positions_(source.levels[source.position_of(1)]),
        sizes_(segment_sizes(source)) {}

  std::vector<Piece> plan() && {
    if (const Node largest = std::ranges::max(sizes_);
        std::cmp_greater(largest, options_.max_points)) {
      fail(ErrorKind::kInvalidArgument,
           "{}: a segment has {} points, and pieces keep segments whole; raise max_points from {}",
           name_, largest, options_.max_points);
    }
    Piece whole{.farthest = {options_.margin * options_.margin, std::numeric_limits<Node>::max()}};
    whole.axes.fill({.first = {-kInfinity, 0}, .end = {kInfinity, 0}});
    const Nodes all = Nodes::iota(sizes_.size());
    if (points_of(all) / options_.max_points > kMaxPieces) refuse_too_many();
    cover(whole, all, {});
    return std::move(pieces_);
  }

 private:
  uint64_t points_of(std::span<const Node> nodes) const {
    return std::accumulate(nodes.begin(), nodes.end(), uint64_t{0},
                           [&](uint64_t sum, Node node) { return sum + sizes_[node]; });
  }

  // `around` has every node that may be in the margin: a half's box lies within its whole's.
  void cover(Piece piece, std::span<Node> core, std::vector<Node> around) {
    for (size_t axis = 0; axis < piece.axes.size(); ++axis) {
      const auto rank = [&](Node node) { return positions_.along(axis, node); };
      const auto [lowest, highest] = std::ranges::minmax(core, {}, rank);
      piece.axes[axis].low = rank(lowest).first;
      piece.axes[axis].high = rank(highest).first;
    }
    std::erase_if(around,
                  [&](Node node) { return positions_.from_box(piece, node) > piece.farthest; });
    piece.core_points = points_of(core);
    piece.points = piece.core_points + points_of(around);
    if (piece.points > options_.max_points) {
      if (core.size() > 1 && piece.core_points > options_.max_points / kSmallestCoreShare)
        return halve(piece, core, around);
      narrow(piece, around);
    }
    if (pieces_.size() == kMaxPieces) refuse_too_many();
    pieces_.push_back(piece);
  }

  void halve(const Piece& piece, std::span<Node> core, const std::vector<Node>& around) {
    const auto length = [](const Piece::Axis& axis) { return axis.high - axis.low; };
    const size_t axis = std::ranges::max_element(piece.axes, {}, length) - piece.axes.begin();
    std::ranges::sort(core, {}, [&](Node node) { return positions_.along(axis, node); });
    size_t count = 0;
    for (uint64_t points = 0; 2 * points < piece.core_points && count + 1 < core.size(); ++count)
      points += sizes_[core[count]];

    const auto around_and = [&](std::span<const Node> other_half) {
      std::vector<Node> nodes = around;
      nodes.insert(nodes.end(), other_half.begin(), other_half.end());
      return nodes;
    };
    Piece lower = piece;
    Piece upper = piece;
    lower.axes[axis].end = upper.axes[axis].first = positions_.along(axis, core[count]);
    cover(lower, core.first(count), around_and(core.subspan(count)));
    cover(upper, core.subspan(count), around_and(core.first(count)));
  }

  // Keeps as many of the margin's nearest nodes as fit, which may be few of a whole tile's.
  void narrow(Piece& piece, const std::vector<Node>& around) const {
    std::vector<Rank> ranks(around.size());
    std::ranges::transform(around, ranks.begin(),
                           [&](Node node) { return positions_.from_box(piece, node); });
    std::priority_queue nearest(std::greater<>(), std::move(ranks));
    piece.is_narrowed = true;
    piece.points = piece.core_points;
    piece.farthest = {-1, 0};
    for (; !nearest.empty(); nearest.pop()) {
      const uint64_t size = sizes_[nearest.top().second];
      if (piece.points + size > options_.max_points) break;
      piece.points += size;
      piece.farthest = nearest.top();
    }
  }

  [[noreturn]] void refuse_too_many() const {
    fail(ErrorKind::kLimit, "{} would make more than {} pieces; raise max_points from {}", name_,
         kMaxPieces, options_.max_points);
  }

  std::string name_;
  PieceOptions options_;
  Positions positions_;
  Nodes sizes_;
  std::vector<Piece> pieces_;
};

void refuse_own_keys(const LazyNag& source) {
  for (const LazyLevel& level : source.levels) {
    for (const char* key : {kCounts, kNodeId}) {
      if (!level.tensors.contains(key) && !level.containers.contains(key)) continue;
      fail(ErrorKind::kMismatch, "{} has its own {}, which pieces add; leave it out of the keys",
           level.place, quote(key));
    }
  }
}

// A point counts where its segment does, and a higher node where its first segment does.
void add_counts(const Selection& selection, const std::vector<bool>& is_in_core, Nag& nag) {
  const auto add_mask = [&](size_t level, const Nodes& deciding_segments) {
    Array mask = Array::of<uint8_t>({deciding_segments.size()});
    std::ranges::transform(deciding_segments, mask.bytes().begin(),
                           [&](Node segment) { return is_in_core[segment]; });
    nag.levels[level].tensors[kCounts] = mask;
  };
  const LazyNag& source = selection.source();
  const size_t segments = source.position_of(1);
  add_mask(segments, selection.rows(segments));
  if (segments > 0) add_mask(0, gather(selection.rows(segments), selection.link(segments).parents));

  Nodes firsts = Nodes::iota(is_in_core.size());
  for (size_t level = segments + 1; level < source.levels.size(); ++level) {
    const Nodes parents = source.parents(level - 1, Nodes::iota(firsts.size()));
    const Nodes above =
        Nodes::filled(source.levels[level].node_count, std::numeric_limits<Node>::max());
    for (size_t node = 0; node < parents.size(); ++node)
      above[parents[node]] = std::min(above[parents[node]], firsts[node]);
    firsts = above;
    add_mask(level, gather(firsts, selection.rows(level)));
  }
}

}  // namespace

void PieceOptions::validate() const {
  if (max_points == 0) fail(ErrorKind::kInvalidArgument, "pieces: max_points must be at least 1");
  if (!std::isfinite(margin) || margin < 0)
    fail(ErrorKind::kInvalidArgument, "pieces: the margin must be finite and at least 0");
}

std::vector<Piece> plan_pieces(const Tile& tile, const PieceOptions& options) {
  options.validate();
  refuse_own_keys(tile.source());
  return Planner(tile.source(), options).plan();
}

Nag read_piece(const Tile& tile, const Piece& piece, bool node_size) {
  const LazyNag& source = tile.source();
  const size_t segments = source.position_of(1);
  const Positions positions(source.levels[segments]);
  std::vector<bool> is_in_core(source.levels[segments].node_count);
  Nodes nodes(is_in_core.size());
  size_t count = 0;
  for (Node node = 0; std::cmp_less(node, is_in_core.size()); ++node) {
    is_in_core[node] = positions.is_in_core(piece, node);
    if (is_in_core[node] || positions.from_box(piece, node) <= piece.farthest)
      nodes[count++] = node;
  }
  nodes.truncate(count);

  Selection selection(source);
  selection.keep(segments, nodes);
  std::vector<Nag> nags = extract({&selection, 1}, NodeIds::kAdd);
  if (node_size) add_node_sizes(source, {&selection, 1}, nags);
  add_counts(selection, is_in_core, nags.front());
  return std::move(nags.front());
}

}  // namespace sparsefeed::clusters
