#include "clusters/streams/minibatch_stream.h"

#include <algorithm>

#include "clusters/arrays/flatten.h"
#include "clusters/streams/measuring.h"

namespace sparsefeed::stream {
namespace {

using clusters::ClusterPool;

class MinibatchEncoder final : public EncoderOf<MinibatchOrder> {
 public:
  std::string key() const override { return "minibatch"; }

  uint64_t batch_bytes(const MinibatchOrder& order, uint64_t items) const override {
    constexpr uint64_t kBytesPerCluster = 64;
    constexpr uint64_t kBytesPerPoint = 3 * sizeof(int32_t);
    const uint64_t points = order.points_per_cluster();
    return items * (kBytesPerCluster + points * kBytesPerPoint);
  }

  Arrays encode(const MinibatchOrder& /*order*/, std::span<const Items> slices) const override {
    std::vector<ClusterPool::Pick> picks;
    std::vector<Origin> origins;
    for (const auto& [slice, window] : slices) {
      const auto items = std::span(window.items);
      for (const auto& [file, cluster, epoch] : items.subspan(slice.begin, slice.count)) {
        picks.push_back({&file->pool, cluster});
        origins.push_back({file->name, epoch});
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

// All that a ContainerSize depends on, beside the file.
std::string key_of_sizes(const MinibatchSettings& settings) {
  const auto& [group, level, kind] = settings.place;
  const Part part = settings.epochs.part.value_or(Part{});
  return fmt::format("clusters {} {} {} {} {} {}", level.value_or(-1),
                     kind ? static_cast<int>(*kind) : -1, part.name, part.begin, part.end, group);
}

Step open(const Storage& storage, const MinibatchSettings& settings, const Resumption& resumption) {
  const uint64_t epoch = settings.epochs.first_epoch(resumption);
  const auto measure = [=](const std::shared_ptr<const FileList>& list) {
    const auto order = [=](const std::shared_ptr<const PerFile<ContainerSize>>& sizes) {
      const auto make = [=] {
        return std::make_shared<MinibatchOrder>(settings, list->sources, sizes->values, epoch);
      };
      return Opening{fmt::format("{} {}", list->key, epoch), list->identity, list->warnings,
                     [make] { return Job{.finish = make}; }};
    };
    return measure_files<ContainerSize>(
        list, key_of_sizes(settings),
        [settings](const ListedFile& file) { return ContainerSize::measure(file, settings); },
        order);
  };
  return list_files(storage, settings.epochs.file_request(identity_of(settings), resumption),
                    measure);
}

}  // namespace

Spec minibatch_stream(const Storage& storage, MinibatchSettings settings, const Reading& reading,
                      std::optional<Identity> resume) {
  settings.epochs.validate();
  if (settings.shuffle_files == 0 || settings.shuffle_files > MinibatchSettings::kMaxShuffleFiles) {
    fail(ErrorKind::kInvalidArgument, "shuffle_files is {}; it must be from 1 to {}",
         settings.shuffle_files, MinibatchSettings::kMaxShuffleFiles);
  }
  reading.batching.validate();
  return {.open = [&storage, settings = std::move(settings),
                   resumption = Resumption(
                       std::move(resume))] { return open(storage, settings, resumption); },
          .encoder = std::make_shared<MinibatchEncoder>(),
          .reading = reading};
}

}  // namespace sparsefeed::stream
