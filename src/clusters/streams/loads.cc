#include "clusters/streams/loads.h"

#include <algorithm>

#include "clusters/arrays/flatten.h"
#include "clusters/arrays/limits.h"
#include "clusters/operations/batch.h"
#include "clusters/streams/tile_order.h"
#include "stream/for_each.h"
#include "stream/single_batch.h"

namespace sparsefeed::stream {
namespace {

using clusters::ClusterSelection;
using clusters::Container;
using clusters::Nag;

void check_item_count(size_t count, bool collate) {
  if (count == 0) fail(ErrorKind::kInvalidArgument, "no files were named");
  if (count > 1 && !collate) {
    fail(ErrorKind::kInvalidArgument, "there are {} items; several must be collated", count);
  }
  if (count > kMaxLoadItems) {
    fail(ErrorKind::kLimit, "there are {} items; load at most {} in one call", count,
         kMaxLoadItems);
  }
}

// Positions out of range are left for the selection to refuse.
uint64_t count_repeats(const clusters::IndexList& list, size_t group_count) {
  std::vector<bool> seen(group_count);
  uint64_t repeats = 0;
  for (const int64_t position : list) {
    if (static_cast<uint64_t>(position) >= group_count) continue;
    repeats += seen[position] ? 1 : 0;
    seen[position] = true;
  }
  return repeats;
}

// A selection numbers its items while it gathers them, and an update adds three such lists.
uint64_t estimate(const Container& container, const ContainerLoad& load) {
  const uint64_t lists = load.update_sub ? 4 : 1;
  const uint64_t whole = container.byte_size() + sizeof(int32_t) * lists * container.item_count();
  const auto* list = std::get_if<clusters::IndexList>(&load.index);
  if (list == nullptr) return whole;
  // Repeats can outgrow the container, at worst by all of it each time.
  const uint64_t repeats = load.update_sub ? 0 : count_repeats(*list, container.group_count());
  const uint64_t growth =
      repeats > clusters::kMaxRepeatedBytes / whole ? clusters::kMaxRepeatedBytes : repeats * whole;
  return whole + 3 * sizeof(int64_t) * list->size() + growth;
}

ClusterSelection select(const ListedFile& file, const ContainerLoad& load) {
  return read_unchanged(file, [&] {
    const Container container = load.place.open(file.location);
    return load.update_sub ? container.select_clusters(load.index, true)
                           : ClusterSelection{.cluster = container.select(load.index)};
  });
}

// A call's containers, and what it has found out about each.
struct ContainerCall {
  void look_at(const CallFiles& named, size_t item) {
    const ContainerLoad& load = items[item];
    const ListedFile& file = files[item] = named.at(item);
    bytes += read_unchanged(file, [&] { return estimate(load.place.open(file.location), load); });
  }

  Arrays build() const {
    std::vector<ClusterSelection> elements;
    elements.reserve(files.size());
    for (size_t i = 0; i < files.size(); ++i) elements.push_back(select(files[i], items[i]));
    return flatten(collate ? clusters::batch(elements) : elements.front());
  }

  std::vector<ContainerLoad> items;
  bool collate = false;
  std::vector<ListedFile> files{items.size()};
  uint64_t bytes = 0;
};

// A NAG call is one batch on a TileOrder of its distinct files, so that the engine's cache can
// keep preloaded tiles for the next call.
class NagEncoder final : public EncoderOf<TileOrder> {
 public:
  explicit NagEncoder(NagLoad load) : load_(std::move(load)) {
    for (const NagLoad::Item& item : load_.items) paths_.push_back(item.path);
    std::ranges::sort(paths_);
    paths_.erase(std::unique(paths_.begin(), paths_.end()), paths_.end());
  }

  const std::vector<std::string>& paths() const { return paths_; }

  std::string key() const override { return ""; }

  uint64_t batch_bytes(const TileOrder& order, uint64_t /*items*/) const override {
    uint64_t bytes = 0;
    for (const NagLoad::Item& item : load_.items) bytes += tile_of(order, item).size().bytes;
    const uint64_t scratch = order.largest_tile_bytes();
    return bytes + (load_.collate ? bytes : load_.reading.picks ? scratch : 0);
  }

  Arrays encode(const TileOrder& order, std::span<const Items> /*slices*/) const override {
    std::vector<Nag> elements;
    std::vector<Origin> origins;
    for (const NagLoad::Item& item : load_.items) {
      const TileFile& file = tile_of(order, item);
      const auto select = [&](const clusters::Tile& tile) -> std::vector<Nag> {
        return {tile.select(item.steps, load_.node_ids)};
      };
      const auto extent = item.steps.empty() ? TileFile::Extent::kWhole : TileFile::Extent::kPart;
      elements.push_back(std::move(file.read(extent, select).front()));
      origins.push_back({file.listed().location.name});
    }
    Arrays arrays = flatten(load_.collate ? collate(elements, origins) : elements.front());
    append_origins(origins, arrays);
    return arrays;
  }

 private:
  const TileFile& tile_of(const TileOrder& order, const NagLoad::Item& item) const {
    const size_t place = std::ranges::lower_bound(paths_, item.path) - paths_.begin();
    return *order.tiles()[place];
  }

  NagLoad load_;
  std::vector<std::string> paths_;  // distinct and sorted
};

// A call's distinct tiles, which one lane fills in.
struct TileSet final : Product {
  explicit TileSet(size_t count) : sources(1, std::vector<ListedFile>(count)), sizes(count) {}

  size_t bytes() const override { return 0; }

  FilesBySource sources;
  std::vector<TileSize> sizes;
};

Job for_each_tile(size_t count, std::function<void(size_t)> work,
                  std::function<std::shared_ptr<const Product>()> finish) {
  return job_for_each({.activity = "opening the HDF5 files",
                       .count = count,
                       .lanes = 1,
                       .work =
                           [work = std::move(work)](size_t i) {
                             work(i);
                             return WorkState::kDone;
                           },
                       .finish = std::move(finish)});
}

NextStep open(const std::shared_ptr<const CallFiles>& files, size_t count,
              const TileReading& reading) {
  auto set = std::make_shared<TileSet>(count);
  const auto find = [files, set](size_t i) { set->sources[0][i] = files->at(i); };
  const auto measure = [set, reading](size_t i) {
    set->sizes[i] = TileSize::measure(set->sources[0][i], reading);
  };
  const auto make_order = [set, reading] {
    const EpochSettings once{.sources = {Source{}}, .cyclic = false, .shuffle = false};
    return std::make_shared<TileOrder>(once, reading, set->sources, set->sizes);
  };
  // Only preloaded tiles can be in the cache already, so only they need their files for a key.
  if (!reading.preload) {
    const auto find_and_measure = [=](size_t i) {
      find(i);
      measure(i);
    };
    return Opening{
        .make_order_job = [=] { return for_each_tile(count, find_and_measure, make_order); }};
  }
  return step<TileSet>(
      "", [=] { return for_each_tile(count, find, [set] { return set; }); },
      [=](const auto& /*set*/) {
        return Opening{.key = fmt::format("load {} {}", files_key(set->sources), reading.key()),
                       .make_order_job = [=] { return for_each_tile(count, measure, make_order); }};
      });
}

}  // namespace

Spec load_containers(const Storage& storage, std::vector<ContainerLoad> items, bool collate) {
  check_item_count(items.size(), collate);
  std::vector<std::string> paths;
  paths.reserve(items.size());
  for (const ContainerLoad& item : items) paths.push_back(item.path);
  const auto files = std::make_shared<CallFiles>(storage, std::move(paths));
  const auto call = std::make_shared<ContainerCall>(ContainerCall{std::move(items), collate});
  const auto prepare = [call] {
    return SingleBatch{call->bytes * (call->collate ? 2 : 1), [call] { return call->build(); }};
  };
  const auto look_at = [files, call](size_t item) { call->look_at(*files, item); };
  return CallFiles::fetched_first(files, single_batch(prepare, call->items.size(), look_at));
}

Spec load_nags(const Storage& storage, NagLoad load) {
  check_item_count(load.items.size(), load.collate);
  load.reading.picks = std::ranges::any_of(
      load.items, [](const NagLoad::Item& item) { return !item.steps.empty(); });
  const TileReading reading = load.reading;
  const auto encoder = std::make_shared<NagEncoder>(std::move(load));
  const auto files = std::make_shared<CallFiles>(storage, encoder->paths());
  const auto count = static_cast<uint32_t>(encoder->paths().size());
  return CallFiles::fetched_first(files, {.open = [=] { return open(files, count, reading); },
                                          .encoder = encoder,
                                          .reading = {.batching = {.batch_size = count}},
                                          .shared = reading.preload,
                                          .shared_batches = false});
}

Spec describe_file(const Storage& storage, const std::string& path, const std::string& group,
                   clusters::ClassCounts class_counts,
                   const std::function<Arrays(const clusters::Description&)>& encode) {
  const auto files = std::make_shared<CallFiles>(storage, std::vector{path});
  const auto prepare = [=] {
    const auto describe = [group, file = files->at(0)](clusters::ClassCounts counts) {
      return read_unchanged(file, [&] { return clusters::describe(file.location, group, counts); });
    };
    // Counting classes reads a histogram and widens it.
    const bool counts = class_counts == clusters::ClassCounts::kCount;
    return SingleBatch{counts ? describe(clusters::ClassCounts::kSkip).byte_size : 0,
                       [=] { return encode(describe(class_counts)); }};
  };
  return CallFiles::fetched_first(files, single_batch(prepare));
}

}  // namespace sparsefeed::stream
