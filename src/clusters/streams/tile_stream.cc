#include "clusters/streams/tile_stream.h"

#include <algorithm>

#include "clusters/arrays/flatten.h"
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
  }

  std::string key() const override {
    return fmt::format("{} {} {} {}", epoch_, batching_.collate,
                       batching_.node_ids == clusters::NodeIds::kAdd,
                       batching_.sampling ? key_of(*batching_.sampling) : "whole");
  }

  // Collating copies the elements, and sampling needs scratch memory for one tile at a time.
  uint64_t batch_bytes(const TileOrder& tiles, uint64_t items) const override {
    const uint64_t scratch = batching_.sampling ? tiles.largest_tile_bytes() : 0;
    return scratch + items * item_bytes(tiles) * (batching_.collate ? 2 : 1);
  }

  Arrays encode(const TileOrder& order, std::span<const Items> slices) const override {
    std::vector<Nag> elements;
    std::vector<Origin> origins;
    std::vector<int32_t> counts;
    for (const auto& [slice, window] : slices) {
      for (uint64_t offset = slice.begin; offset < slice.begin + slice.count; ++offset) {
        const auto item = order.item(epoch_ + slice.window, offset);
        std::ranges::move(read(item), std::back_inserter(elements));
        counts.push_back(static_cast<int32_t>(elements.size() - origins.size()));
        origins.resize(elements.size(), {&item.tile->listed(), item.epoch});
      }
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
  uint64_t item_bytes(const TileOrder& tiles) const {
    const uint64_t whole = tiles.largest_tile_bytes();
    if (!batching_.sampling || !batching_.sampling->crops) return whole;
    // A crop's segments may be larger than their tile's average: allow for twice that.
    const SampleOptions::Crops& crops = *batching_.sampling->crops;
    const uint64_t per_segment = 2 * tiles.largest_segment_bytes();
    return crops.count *
           (crops.max_nodes > whole / per_segment ? whole : crops.max_nodes * per_segment);
  }

  std::vector<Nag> read(const TileOrder::Item& item) const {
    const auto extent = batching_.sampling ? TileFile::Extent::kPart : TileFile::Extent::kWhole;
    return item.tile->read(extent, [&](const clusters::Tile& tile) -> std::vector<Nag> {
      if (!batching_.sampling) return {tile.select({}, batching_.node_ids)};
      return sample({&tile, 1}, *batching_.sampling, item.sample_key).elements;
    });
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

// Every tile is measured at the start, so that a broken one is found then.
Step open(const Storage& storage, const EpochSettings& settings, const TileReading& tiles,
          const Resumption& resumption) {
  FileList::Request request = settings.file_request(settings.identity("tiles"), resumption);
  request.narrow = [settings](FilesBySource& sources) { keep_part(settings, sources); };
  return list_files(storage, std::move(request), [=](const std::shared_ptr<const FileList>& list) {
    const auto order = [=](const std::shared_ptr<const PerFile<TileSize>>& sizes) {
      const auto make = [=] {
        return std::make_shared<TileOrder>(settings, tiles, list->sources, sizes->values);
      };
      return Opening{list->key + tiles.key(), list->identity, list->warnings,
                     [make] { return Job{.finish = make}; }};
    };
    return measure_files<TileSize>(
        list, "tiles " + tiles.load.key(),
        [tiles](const ListedFile& file) { return TileSize::measure(file, tiles); }, order);
  });
}

}  // namespace

Spec tile_stream(const Storage& storage, EpochSettings settings, TileReading tiles,
                 const TileBatching& batching, const Reading& reading,
                 std::optional<Identity> resume) {
  settings.validate();
  if (batching.sampling) batching.sampling->validate();
  reading.batching.validate();
  tiles.picks = batching.sampling.has_value();
  Resumption resumption(std::move(resume));
  tiles.load.subgroups = !resumption.release_1_defaults;
  const uint64_t epoch = settings.first_epoch(resumption);
  return {.open = [&storage, settings = std::move(settings), tiles = std::move(tiles),
                   resumption = std::move(
                       resumption)] { return open(storage, settings, tiles, resumption); },
          .encoder = std::make_shared<TileEncoder>(batching, epoch),
          .reading = reading};
}

}  // namespace sparsefeed::stream
