#include "clusters/streams/tile_stream.h"

#include <algorithm>
#include <map>

#include "base/random.h"
#include "clusters/arrays/flatten.h"
#include "clusters/arrays/limits.h"
#include "clusters/streams/measuring.h"
#include "clusters/streams/tile_order.h"

namespace sparsefeed::stream {
namespace {

using clusters::Nag;
using clusters::SampleOptions;

// The names of a batch's arrays travel in one message, which gRPC limits to 4 MiB.
void check_header_size(const Arrays& arrays, size_t elements) {
  constexpr size_t kLargestHeader = size_t{4} << 20;
  constexpr size_t kBytesBesideName = 48;
  size_t bytes = 0;
  for (const NamedArray& named : arrays) bytes += named.name.size() + kBytesBesideName;
  if (bytes > kLargestHeader) {
    fail(ErrorKind::kLimit,
         "a list of {} NAGs has too many arrays for one batch; collate it, or lower batch_size",
         elements);
  }
}

std::string key_of(const SampleOptions& options) {
  std::string key = fmt::format("{} {} {}", options.node_size, options.drop_fraction,
                                options.max_nodes.value_or(0));
  for (const double fraction : options.drop_fractions) key += fmt::format(" {}", fraction);
  if (const auto& points = options.points) {
    key += fmt::format(" points {} {}", points->n_min, points->n_max);
  }
  if (const auto& crops = options.crops) {
    key += fmt::format(" crops {} {} {} {}", crops->count, crops->radius, crops->cylinder,
                       crops->max_nodes);
  }
  return key;
}

class TileEncoder final : public EncoderOf<TileOrder> {
 public:
  // The epoch is here, and not in the order, so that all epochs share the open or preloaded tiles.
  TileEncoder(const TileBatching& batching, uint64_t epoch) : batching_(batching), epoch_(epoch) {
    if (batching_.sampling) batching_.sampling->node_ids = batching_.node_ids;
    if (!batching_.sampling || batching_.pieces) batching_.samples_per_batch = false;
  }

  std::string key() const override {
    return fmt::format("{} {} {} {} {}", epoch_, batching_.collate, batching_.samples_per_batch,
                       batching_.node_ids == clusters::NodeIds::kAdd,
                       batching_.sampling ? key_of(*batching_.sampling) : "whole");
  }

  // Collating copies the elements, and sampling needs scratch memory for one tile at a time.
  uint64_t batch_bytes(const TileOrder& tiles, uint64_t items) const override {
    const uint64_t scratch = batching_.picks() ? tiles.largest_tile_bytes() : 0;
    return scratch + elements_bytes(tiles, items) * (batching_.collate ? 2 : 1);
  }

  Arrays encode(const TileOrder& order, std::span<const Items> slices) const override {
    std::vector<Item> items;
    for (const auto& [slice, window] : slices) {
      for (uint64_t offset = slice.begin; offset < slice.begin + slice.count; ++offset)
        items.push_back(order.item(epoch_ + slice.window, offset));
    }
    const auto [elements, owners] =
        batching_.samples_per_batch && !items.empty() ? sample_together(items) : read_each(items);
    std::vector<Origin> origins;
    std::vector<int32_t> counts(items.size());
    for (const size_t owner : owners) {
      origins.push_back({items[owner].tile->listed().location.name, items[owner].epoch});
      ++counts[owner];
    }
    Arrays arrays = batching_.collate && !elements.empty() ? flatten(collate(elements, origins))
                                                           : clusters::flatten(elements);
    append_origins(origins, arrays);
    arrays.push_back({"_elements", Array::of<int32_t>({counts.size()})});
    std::ranges::copy(counts, arrays.back().array.values<int32_t>().begin());
    check_header_size(arrays, elements.size());
    return arrays;
  }

 private:
  using Item = TileOrder::Item;

  uint64_t elements_bytes(const TileOrder& tiles, uint64_t items) const {
    if (batching_.pieces) return items * tiles.largest_piece_bytes();
    const uint64_t whole = tiles.largest_tile_bytes();
    if (!batching_.sampling || !batching_.sampling->crops) return items * whole;
    // A crop's segments may be larger than their tile's average: allow for twice that.
    const SampleOptions::Crops& crops = *batching_.sampling->crops;
    const uint64_t per_segment = 2 * tiles.largest_segment_bytes();
    return (batching_.samples_per_batch ? 1 : items) * crops.count *
           (crops.max_nodes > whole / per_segment ? whole : crops.max_nodes * per_segment);
  }

  std::vector<Nag> read(const Item& item) const {
    const auto& sampling = batching_.sampling;
    const auto extent = batching_.picks() ? TileFile::Extent::kPart : TileFile::Extent::kWhole;
    return item.tile->read(extent, [&](const clusters::Tile& tile) -> std::vector<Nag> {
      if (item.piece != nullptr)
        return {read_piece(tile, *item.piece, sampling && sampling->node_size)};
      if (!sampling) return {tile.select({}, batching_.node_ids)};
      return sample({&tile, 1}, *sampling, item.sample_key).elements;
    });
  }

  clusters::Sample read_each(std::span<const Item> items) const {
    clusters::Sample result;
    for (size_t i = 0; i < items.size(); ++i) {
      std::ranges::move(read(items[i]), std::back_inserter(result.elements));
      result.tiles.resize(result.elements.size(), i);
    }
    return result;
  }

  // The first tiles of a sample get the odd crops, and those past their number are not opened. A
  // source keeps to the same places in each batch, so who comes first must be drawn.
  clusters::Sample sample_together(std::span<const Item> items) const {
    constexpr uint64_t kTileOrderDraw = 5;
    const SampleOptions& options = *batching_.sampling;
    const uint64_t key = items.front().sample_key;
    const size_t crops = options.crops ? options.crops->count : items.size();
    const Permutation shuffled(items.size(), make_key(key, kTileOrderDraw));
    const auto item_of = [&](size_t tile) {
      return crops % items.size() == 0 ? tile : shuffled[tile];
    };
    std::vector<const TileFile*> files(std::min(items.size(), crops));
    for (size_t tile = 0; tile < files.size(); ++tile) files[tile] = items[item_of(tile)].tile;
    clusters::Sample drawn;
    read_together(
        files, [&](std::span<const clusters::Tile> tiles) { drawn = sample(tiles, options, key); });

    std::multimap<size_t, Nag> by_item;
    for (size_t i = 0; i < drawn.elements.size(); ++i)
      by_item.emplace(item_of(drawn.tiles[i]), std::move(drawn.elements[i]));
    clusters::Sample result;
    for (auto& [item, element] : by_item) {
      result.elements.push_back(std::move(element));
      result.tiles.push_back(item);
    }
    return result;
  }

  TileBatching batching_;
  uint64_t epoch_;
};

void keep_part(const EpochSettings& settings, FilesBySource& sources) {
  for (size_t i = 0; settings.part && i < sources.size(); ++i) {
    std::erase_if(sources[i],
                  [&](const ListedFile& file) { return !settings.part->contains(file.id, 0); });
    if (sources[i].empty()) {
      fail(ErrorKind::kMismatch,
           "the part {} of {} is empty: parts are made of whole tiles, so it needs more files or a "
           "larger share",
           settings.part->name, name_of(settings.sources[i]));
    }
  }
}

// As PerFile, but it counts the pieces too.
struct TileSizes final : Product {
  explicit TileSizes(size_t files) : values(files) {}

  size_t bytes() const override {
    size_t total = values.size() * sizeof(TileSize);
    for (const TileSize& size : values) total += size.pieces.size() * sizeof(clusters::Piece);
    return total;
  }
  Retention retention() const override { return Retention::kLasting; }

  std::vector<TileSize> values;
};

std::vector<std::string> warnings_of(const FileList& list, const TileSizes& sizes) {
  size_t pieces = 0;
  size_t narrowed = 0;
  std::string first;
  const std::vector<const ListedFile*> files = all_files(list.sources);
  for (size_t i = 0; i < files.size(); ++i) {
    pieces += sizes.values[i].pieces.size();
    narrowed += std::ranges::count_if(sizes.values[i].pieces, &clusters::Piece::is_narrowed);
    if (narrowed > 0 && first.empty()) first = files[i]->location.name;
  }
  std::vector<std::string> warnings = list.warnings;
  if (narrowed > 0) {
    warnings.push_back(fmt::format(
        "{} of {} pieces, the first in {}, have room for only the nearest part of their margin; "
        "raise max_points or lower the margin",
        narrowed, pieces, first));
  }
  return warnings;
}

// Every tile is measured at the start, so that a broken one is found then.
Step open(const Storage& storage, const EpochSettings& settings, const TileReading& tiles,
          const std::optional<clusters::PieceOptions>& pieces, const Resumption& resumption) {
  Identity identity = settings.identity("tiles");
  std::string how = "tiles " + tiles.load.key();
  if (pieces) {
    how += identity.settings["pieces"] =
        fmt::format("max_points={} margin={}", pieces->max_points, pieces->margin);
  }
  FileList::Request request = settings.file_request(std::move(identity), resumption);
  request.narrow = [settings](FilesBySource& sources) { keep_part(settings, sources); };
  return list_files(storage, std::move(request), [=](const std::shared_ptr<const FileList>& list) {
    const auto order = [=](const std::shared_ptr<const TileSizes>& sizes) {
      const auto make = [=] {
        return std::make_shared<TileOrder>(settings, tiles, list->sources, sizes->values);
      };
      return Opening{list->key + tiles.key(), list->identity, warnings_of(*list, *sizes),
                     [make] { return Job{.finish = make}; }};
    };
    return measure_files<TileSize, TileSizes>(
        list, how, [=](const ListedFile& file) { return TileSize::measure(file, tiles, pieces); },
        order);
  });
}

}  // namespace

void TileBatching::validate(const Batching& batching) const {
  if (sampling) sampling->validate();
  if (pieces) pieces->validate();
  if (pieces && sampling && !sampling->keeps_all()) {
    fail(ErrorKind::kInvalidArgument,
         "pieces cover every node, so their sampling can have node_size and nothing else");
  }
  if (samples_per_batch && batching.batch_size > clusters::kMaxTilesSampledTogether) {
    fail(ErrorKind::kLimit, "sampling per batch takes up to {} tiles, and batch_size is {}",
         clusters::kMaxTilesSampledTogether, batching.batch_size);
  }
}

Spec tile_stream(const Storage& storage, EpochSettings settings, TileReading tiles,
                 const TileBatching& batching, const Reading& reading,
                 std::optional<Identity> resume) {
  settings.validate();
  batching.validate(reading.batching);
  reading.batching.validate();
  tiles.picks = batching.picks();
  Resumption resumption(std::move(resume));
  tiles.load.subgroups = !resumption.release_1_defaults;
  const uint64_t epoch = settings.first_epoch(resumption);
  return {.open =
              [&storage, settings = std::move(settings), tiles = std::move(tiles),
               pieces = batching.pieces, resumption = std::move(resumption)] {
                return open(storage, settings, tiles, pieces, resumption);
              },
          .encoder = std::make_shared<TileEncoder>(batching, epoch),
          .reading = reading};
}

}  // namespace sparsefeed::stream
