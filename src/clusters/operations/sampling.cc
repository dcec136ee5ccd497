#include "clusters/operations/sampling.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "clusters/arrays/limits.h"
#include "clusters/arrays/loops.h"
#include "clusters/operations/extract.h"
#include "clusters/operations/segments.h"

namespace sparsefeed::clusters {
namespace {

// The second part of every key.
enum Draw : uint64_t { kSeeds = 1, kDrop = 2, kCap = 3, kPoints = 4 };

// Lambert's continued fraction needs only operations that IEEE 754 rounds the same everywhere.
float portable_tanh(double x) {
  if (x >= 10) return 1;  // as it rounds in float32
  double tail = 81;
  for (int odd = 79; odd >= 1; odd -= 2) tail = odd + x * x / tail;
  return static_cast<float>(x / tail);
}

using Distances = std::vector<std::pair<double, Node>>;  // squared

// The nodes within a squared distance of `reach` from the seed, ascending.
Distances nodes_near(const Array& coordinates, size_t seed, double reach) {
  const size_t count = coordinates.shape()[1];
  const auto squared = [=, all = coordinates.values<double>().data()](size_t node) {
    double sum = 0;
    for (const double* axis : {all, all + count, all + 2 * count})
      sum += (axis[node] - axis[seed]) * (axis[node] - axis[seed]);
    return sum;
  };
  // A seed whose position is not finite is still in its own crop, and nothing else is.
  if (squared(seed) != 0) return {{0, static_cast<Node>(seed)}};
  return run_loop(count, [=] {
    Distances near;
    for_each_where(
        count, [=](size_t node) { return squared(node) <= reach; },
        [&](size_t node) { near.emplace_back(squared(node), static_cast<Node>(node)); });
    return near;
  });
}

Nodes crop_around(const Array& coordinates, size_t seed, const SampleOptions::Crops& options) {
  Distances near = nodes_near(coordinates, seed, options.radius * options.radius);
  if (near.size() > options.max_nodes) {
    auto ranked = near;
    const auto farthest = ranked.begin() + static_cast<ptrdiff_t>(options.max_nodes) - 1;
    std::nth_element(ranked.begin(), farthest, ranked.end());
    std::erase_if(near, [&](const auto& candidate) { return candidate > *farthest; });
  }
  Nodes nodes(near.size());
  std::ranges::transform(near, nodes.begin(), &std::pair<double, Node>::second);
  return nodes;
}

// Keeps `wanted` of a level's nodes over all elements, each subset being equally likely.
void thin_out(std::span<Selection> elements, size_t level, size_t total, size_t wanted,
              uint64_t key) {
  if (wanted >= total) return;
  Random random(key);
  for (Selection& element : elements) {
    Nodes kept(element.node_count(level));
    size_t count = 0;
    for (size_t node = 0; node < kept.size(); ++node) {
      kept[count] = static_cast<Node>(node);
      const bool keeps = random.below(total--) < wanted;
      count += keeps;
      wanted -= keeps;
    }
    kept.truncate(count);
    element.keep(level, kept);
  }
}

void drop_and_cap(std::span<Selection> elements, const SampleOptions& options, uint64_t key) {
  const LazyNag& source = elements.front().source();
  const auto count_nodes = [&](int number) {
    size_t total = 0;
    for (const Selection& element : elements) {
      total += element.node_count(source.position_of(number));
    }
    return total;
  };
  for (int number = source.last_level(); number >= 1; --number) {
    const size_t total = count_nodes(number);
    const double fraction =
        options.drop_fractions.empty() ? options.drop_fraction : options.drop_fractions[number - 1];
    const auto dropped = static_cast<size_t>(fraction * static_cast<double>(total));
    thin_out(elements, source.position_of(number), total, total - dropped,
             make_key(key, kDrop, number));
  }
  for (int number = 1; options.max_nodes && number <= source.last_level(); ++number) {
    thin_out(elements, source.position_of(number), count_nodes(number), *options.max_nodes,
             make_key(key, kCap, number));
  }
}

// Remembers points_kept for the common sizes, since it takes 40 divisions.
class Quotas {
 public:
  explicit Quotas(const SampleOptions::Points& options) : options_(options) {}

  uint32_t of(uint32_t size) {
    if (size >= known_.size()) return points_kept(size, options_);
    if (known_[size] == 0) known_[size] = points_kept(size, options_);
    return known_[size];
  }

 private:
  SampleOptions::Points options_;
  std::array<uint32_t, 2048> known_{};
};

// Each segment has a key of its own, so sampling the survivors alone, after cropping and dropping,
// gives what sampling the whole tile first would have given.
void sample_points(Selection& element, Quotas& quotas, uint64_t key, size_t tile) {
  const Nodes& segments = element.rows(1);
  const Csr children = element.source().children(1).take(segments);
  const Nodes pointers(children.pointers);
  // take() made this copy, so the draws may reorder it and pack the winners at its front.
  Nodes members(children.columns[0].values);

  const Nodes kept_pointers = Nodes::filled(segments.size() + 1, 0);
  Node* out = members.begin();
  for (size_t i = 0; i < segments.size(); ++i) {
    Node* const own = members.begin() + pointers[i];
    const uint32_t size = pointers[i + 1] - pointers[i];
    const uint32_t count = quotas.of(size);
    // The draws name those that stay, or else those that go if they are fewer.
    const uint32_t draws = std::min(count, size - count);
    if (draws != 0) {
      Random random(make_key(key, kPoints, tile, segments[i]));
      for (uint32_t j = 0; j < draws; ++j) std::swap(own[j], own[j + random.below(size - j)]);
    }
    const Node* const staying = draws == count ? own : own + draws;
    out = out == staying ? out + count : std::copy(staying, staying + count, out);
    kept_pointers[i + 1] = static_cast<Node>(out - members.begin());
  }
  members.truncate(out - members.begin());
  element.extend_down(kept_pointers, members);
}

void check_tiles(std::span<const Tile> tiles, const SampleOptions& options) {
  if (tiles.empty()) fail(ErrorKind::kInvalidArgument, "sampling needs at least one tile");
  for (const Tile& tile : tiles) {
    const int lowest_needed = options.points ? 0 : 1;
    if (tile.first_level() > lowest_needed || tile.last_level() < 1) {
      fail(ErrorKind::kInvalidArgument,
           "{}: this sampling needs {}, and levels {} to {} are loaded", tile.source().name,
           options.points ? "levels 0 and 1" : "level 1", tile.first_level(), tile.last_level());
    }
    if (const size_t given = options.drop_fractions.size();
        given != 0 && std::cmp_less(given, tile.last_level())) {
      fail(ErrorKind::kInvalidArgument,
           "{}: drop_fraction has {} share(s), and levels 1 to {} need one each",
           tile.source().name, given, tile.last_level());
    }
    if (tile.first_level() != tiles[0].first_level() ||
        tile.last_level() != tiles[0].last_level()) {
      fail(ErrorKind::kMismatch, "{} and {} have different levels; set low and high",
           tiles[0].source().name, tile.source().name);
    }
  }
}

// The level-1 nodes that each of a tile's elements starts from.
std::vector<Nodes> starting_nodes(std::span<const Tile> tiles, size_t tile,
                                  const SampleOptions& options, uint64_t key) {
  const LazyNag& source = tiles[tile].source();
  const LazyLevel& level = source.levels[source.position_of(1)];
  if (!options.crops) return {Nodes::iota(level.node_count)};

  const size_t total = options.crops->count;
  const size_t count = total / tiles.size() + (tile < total % tiles.size() ? 1 : 0);
  if (count == 0) return {};
  const Array coordinates = read_coordinates(level, options.crops->cylinder);
  const Permutation seeds(level.node_count, make_key(key, kSeeds, tile));
  std::vector<Nodes> crops(count);
  for (size_t i = 0; i < count; ++i) {
    crops[i] = crop_around(coordinates, seeds[i % level.node_count], *options.crops);
  }
  return crops;
}

Sample whole_tiles(std::span<const Tile> tiles, const SampleOptions& options) {
  Sample result;
  for (const Tile& tile : tiles) {
    result.tiles.push_back(result.elements.size());
    Nag& nag = result.elements.emplace_back(tile.select({}, options.node_ids));
    if (options.node_size) add_node_sizes(tile.source(), {}, {&nag, 1});
  }
  return result;
}

}  // namespace

void SampleOptions::validate() const {
  const auto require = [](bool holds, std::string_view rule) {
    if (!holds) fail(ErrorKind::kInvalidArgument, "sampling: {}", rule);
  };
  if (points) {
    require(points->n_min >= 1 && points->n_min <= points->n_max && points->n_max <= kMaxRows,
            "points need 1 <= n_min <= n_max <= 2^30");
  }
  if (crops) {
    require(crops->count >= 1 && crops->count <= kMaxCrops,
            fmt::format("the number of crops must be from 1 to {}", kMaxCrops));
    require(crops->radius > 0 && crops->radius <= std::numeric_limits<float>::max(),
            "a crop's radius must be positive and finite");
    require(crops->max_nodes >= 1, "a crop's max_nodes must be at least 1");
  }
  const auto is_share = [](double fraction) { return fraction >= 0 && fraction < 1; };
  require(is_share(drop_fraction) && std::ranges::all_of(drop_fractions, is_share),
          "drop_fraction must be in [0, 1)");
  require(drop_fraction == 0 || drop_fractions.empty(),
          "give one drop_fraction or one for each level, not both");
  require(drop_fractions.size() < kMaxLevels,
          "drop_fraction has more shares than a tile has levels");
  require(max_nodes != 0, "max_nodes must be at least 1");
}

bool SampleOptions::keeps_all() const {
  return !points && !crops && !max_nodes && drop_fraction == 0 &&
         std::ranges::all_of(drop_fractions, [](double fraction) { return fraction == 0; });
}

uint32_t points_kept(uint32_t size, const SampleOptions::Points& options) {
  if (size <= options.n_min) return size;
  const auto n_max = static_cast<float>(options.n_max);
  const auto smooth =
      static_cast<uint32_t>(n_max * portable_tanh(static_cast<float>(size) / n_max));
  return std::min(std::max(smooth, options.n_min), size);
}

Sample sample(std::span<const Tile> tiles, const SampleOptions& options, uint64_t key) {
  options.validate();
  check_tiles(tiles, options);
  if (options.keeps_all()) return whole_tiles(tiles, options);

  // Level 0 is 30 times the size of the rest, so it joins only when the segments are settled.
  const size_t segments = tiles[0].source().position_of(1);
  Sample result;
  std::vector<Selection> elements;
  for (size_t tile = 0; tile < tiles.size(); ++tile) {
    for (const Nodes& nodes : starting_nodes(tiles, tile, options, key)) {
      elements.emplace_back(tiles[tile].source(), segments).keep(segments, nodes);
      result.tiles.push_back(tile);
    }
  }
  drop_and_cap(elements, options, key);
  // Superpoint Transformer cannot collate a NAG without nodes.
  for (size_t i = elements.size(); i-- > 0;) {
    if (elements[i].node_count(segments) != 0) continue;
    elements.erase(elements.begin() + static_cast<ptrdiff_t>(i));
    result.tiles.erase(result.tiles.begin() + static_cast<ptrdiff_t>(i));
  }

  Quotas quotas(options.points.value_or(SampleOptions::Points{}));
  for (std::span<Selection> rest = elements; !rest.empty();) {
    const size_t tile = result.tiles[result.elements.size()];
    const std::span<Selection> own = rest.first(std::ranges::count(result.tiles, tile));
    rest = rest.subspan(own.size());
    for (Selection& element : own) {
      if (options.points) {
        sample_points(element, quotas, key, tile);
      } else if (segments > 0) {
        element.extend_down();
      }
    }
    std::vector<Nag> nags = extract(own, options.node_ids);
    if (options.node_size) add_node_sizes(tiles[tile].source(), own, nags);
    std::ranges::move(nags, std::back_inserter(result.elements));
  }
  return result;
}

}  // namespace sparsefeed::clusters
