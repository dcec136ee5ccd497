#include "clusters/streams/minibatch_stream.h"

#include <algorithm>

#include "clusters/arrays/flatten.h"

namespace sparsefeed::stream {
namespace {

using clusters::ClusterPool;

class MinibatchEncoder final : public Encoder {
 public:
  std::string key() const override { return "minibatch"; }

  uint64_t batch_bytes(const Order& order, uint64_t items) const override {
    constexpr uint64_t kBytesPerCluster = 64;
    constexpr uint64_t kBytesPerPoint = 3 * sizeof(int32_t);
    const uint64_t points = static_cast<const MinibatchOrder&>(order).points_per_cluster();
    return items * (kBytesPerCluster + points * kBytesPerPoint);
  }

  Arrays encode(const Order& /*order*/, std::span<const SliceContents> slices) const override {
    std::vector<ClusterPool::Pick> picks;
    std::vector<Origin> origins;
    for (const auto& [slice, window] : slices) {
      const auto items = std::span(static_cast<const MinibatchWindow&>(*window).items);
      for (const auto& [file, cluster, epoch] : items.subspan(slice.begin, slice.count)) {
        picks.push_back({&file->pool, cluster});
        origins.push_back({&file->listed, epoch});
      }
    }
    Array numbers = Array::of<int32_t>({picks.size()});
    std::ranges::transform(picks, numbers.values<int32_t>().begin(),
                           [](const auto& pick) { return static_cast<int32_t>(pick.cluster); });
    Arrays arrays = flatten(ClusterPool::collate(picks));
    arrays.push_back({"_cluster", numbers});
    append_origins(origins, arrays);
    return arrays;
  }
};

Identity identity_of(const MinibatchSettings& settings) {
  Identity identity = settings.epochs.identity("clusters");
  identity.settings["shuffle_files"] = std::to_string(settings.shuffle_files);
  if (const auto level = settings.place.level) {
    identity.settings["level"] = std::to_string(*level);
  } else {
    identity.settings["group"] = settings.place.group;
  }
  return identity;
}

Opening open(const Roots& roots, const MinibatchSettings& settings, const Resumption& resumption) {
  const EpochSettings& epochs = settings.epochs;
  FileList list(roots,
                {epochs.sources, epochs.part, epochs.shuffle, identity_of(settings), resumption});
  const auto sources =
      std::make_shared<const std::vector<std::vector<ListedFile>>>(std::move(list.sources));
  const uint64_t epoch = epochs.first_epoch(resumption);
  const auto make_order = [settings, sources, epoch] {
    return std::make_shared<MinibatchOrder>(settings, *sources, epoch);
  };
  return {fmt::format("{} {} {}", list.key, key_of(*sources), epoch), std::move(list.identity),
          std::move(list.warnings), [make_order] { return Job{.finish = make_order}; }};
}

}  // namespace

Spec minibatch_stream(const Roots& roots, MinibatchSettings settings, const Reading& reading,
                      std::optional<Identity> resume) {
  settings.epochs.validate();
  if (settings.shuffle_files == 0 || settings.shuffle_files > MinibatchSettings::kMaxShuffleFiles) {
    fail(ErrorKind::kInvalidArgument, "shuffle_files is {}; it must be from 1 to {}",
         settings.shuffle_files, MinibatchSettings::kMaxShuffleFiles);
  }
  reading.batching.validate();
  return {.open = [&roots, settings = std::move(settings),
                   resumption =
                       Resumption(std::move(resume))] { return open(roots, settings, resumption); },
          .encoder = std::make_shared<MinibatchEncoder>(),
          .reading = reading};
}

}  // namespace sparsefeed::stream
