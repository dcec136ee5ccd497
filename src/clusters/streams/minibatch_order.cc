#include "clusters/streams/minibatch_order.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "base/arithmetic.h"
#include "base/random.h"

namespace sparsefeed::stream {
namespace {

using clusters::ClusterPool;

constexpr size_t kBytesPerListedFile = 512;

uint64_t sum_of_largest(std::vector<uint64_t> values, size_t count) {
  std::ranges::sort(values, std::greater<>());
  values.resize(std::min(count, values.size()));
  return std::accumulate(values.begin(), values.end(), uint64_t{0});
}

std::vector<uint32_t> clusters_in(const std::optional<Part>& part, const ListedFile& file,
                                  size_t count) {
  std::vector<uint32_t> clusters;
  for (uint32_t cluster = 0; cluster < count; ++cluster) {
    if (!part || part->contains(file.id, cluster)) clusters.push_back(cluster);
  }
  return clusters;
}

}  // namespace

ContainerSize ContainerSize::measure(const ListedFile& file, const MinibatchSettings& settings) {
  const auto [clusters, points] = read_unchanged(file, [&] {
    const clusters::Container container = settings.place.open(file.location);
    return std::pair(container.group_count(), container.item_count());
  });
  const std::optional<Part>& part = settings.epochs.part;
  return {clusters, part ? clusters_in(part, file, clusters).size() : clusters, points};
}

size_t MinibatchWindow::bytes() const {
  size_t total = items.size() * sizeof(Item);
  for (const auto& file : files) total += kBytesPerListedFile + file->pool.bytes();
  return total;
}

// Gives one source's clusters by turn, and loads their files into a window as it meets them.
class MinibatchOrder::Walker {
 public:
  Walker(const MinibatchOrder& order, size_t source, MinibatchWindow& window)
      : order_(order), source_(source), window_(window) {}

  MinibatchWindow::Item at(uint64_t turn) {
    if (ends_.empty() || turn - first_turn_ >= ends_.back()) enter_group_of(turn);
    uint64_t place = turn - first_turn_;
    if (order_.settings_.epochs.shuffle) place = Permutation(ends_.back(), key_)[place];
    const size_t member = std::ranges::upper_bound(ends_, place) - ends_.begin();
    const Loaded& loaded = load(*group_[member]);
    return {loaded.file, loaded.clusters[place - (member == 0 ? 0 : ends_[member - 1])], epoch_};
  }

 private:
  struct Loaded {
    const MinibatchWindow::File* file = nullptr;
    std::vector<uint32_t> clusters;
  };

  void enter_group_of(uint64_t turn) {
    const CountedSource& source = order_.sources_[source_];
    const uint64_t width = order_.settings_.shuffle_files;
    epoch_ = turn / source.clusters;
    first_turn_ = epoch_ * source.clusters;
    for (uint64_t group = 0;; ++group) {
      group_.clear();
      ends_.clear();
      const uint64_t end = std::min<uint64_t>((group + 1) * width, source.files.size());
      uint64_t size = 0;
      for (uint64_t place = group * width; place < end; ++place) {
        group_.push_back(&order_.file_at(source_, epoch_, place));
        ends_.push_back(size += group_.back()->clusters);
      }
      key_ = make_key(kGroupKey, order_.settings_.epochs.seed, source_, epoch_, group);
      if (turn - first_turn_ < size) return;
      first_turn_ += size;
    }
  }

  const Loaded& load(const CountedFile& counted) {
    Loaded& loaded = loaded_[&counted];
    if (loaded.file != nullptr) return loaded;
    const ListedFile& listed = counted.listed;
    ClusterPool pool = read_unchanged(listed, [&] {
      const clusters::Container container = order_.settings_.place.open(listed.location);
      loaded.clusters = clusters_in(order_.settings_.epochs.part, listed, container.group_count());
      return ClusterPool(container);
    });
    // A rewrite can keep the size and restore the time.
    if (loaded.clusters.size() != counted.clusters) {
      fail_changed(listed.location.name);
    }
    window_.files.push_back(std::make_unique<MinibatchWindow::File>(
        MinibatchWindow::File{listed.location.name, std::move(pool)}));
    loaded.file = window_.files.back().get();
    return loaded;
  }

  const MinibatchOrder& order_;
  size_t source_;
  MinibatchWindow& window_;
  std::map<const CountedFile*, Loaded> loaded_;

  // The group of files that the last turn fell in.
  std::vector<const CountedFile*> group_;
  std::vector<uint64_t> ends_;  // of each file's clusters, counted from the group's first
  uint64_t first_turn_ = 0;
  uint64_t epoch_ = 0;
  uint64_t key_ = 0;
};

MinibatchOrder::MinibatchOrder(MinibatchSettings settings, const FilesBySource& sources,
                               std::span<const ContainerSize> sizes, uint64_t first_epoch)
    : settings_(std::move(settings)),
      first_epoch_(first_epoch),
      mix_(settings_.epochs.sources),
      retention_(retention_for(sources)) {
  for (size_t i = 0; i < sources.size(); ++i) {
    sources_.push_back(count(sources[i], sizes));
    sizes = sizes.subspan(sources[i].size());
    if (sources_.back().clusters > 0) continue;
    const std::string name = name_of(settings_.epochs.sources[i]);
    if (const auto& part = settings_.epochs.part) {
      fail(ErrorKind::kMismatch,
           "the part {} of {} is empty: it needs more clusters or a larger share", part->name,
           name);
    }
    fail(ErrorKind::kMismatch, "{} has no clusters", name);
  }
  if (!settings_.epochs.cyclic) outline_.windows = sources_[0].groups;
  outline_.items = UINT64_MAX;
  for (size_t i = 0; i < sources_.size(); ++i) {
    const uint64_t per_group = divide_up(sources_[i].clusters, sources_[i].groups);
    outline_.items = std::min(outline_.items, mix_.items_for(i, per_group));
  }
  estimate_windows();
}

MinibatchOrder::CountedSource MinibatchOrder::count(std::span<const ListedFile> files,
                                                    std::span<const ContainerSize> sizes) {
  CountedSource source;
  for (size_t i = 0; i < files.size(); ++i) {
    const auto [groups, clusters, points] = sizes[i];
    if (clusters == 0) continue;
    source.files.push_back({files[i], clusters, ClusterPool::bytes_for(groups, points)});
    source.clusters += clusters;
    points_per_cluster_ = std::max(points_per_cluster_, divide_up(points, groups));
  }
  source.groups = divide_up(source.files.size(), settings_.shuffle_files);
  return source;
}

// With weights, a window takes up to an average group's worth of a source, from two groups or so.
void MinibatchOrder::estimate_windows() {
  const size_t file_count = size_t{settings_.shuffle_files} * (sources_.size() > 1 ? 2 : 1);
  uint64_t largest_pool = 0;
  for (const CountedSource& source : sources_) {
    std::vector<uint64_t> bytes;
    for (const CountedFile& file : source.files) {
      bytes.push_back(kBytesPerListedFile + file.pool_bytes +
                      file.clusters * sizeof(MinibatchWindow::Item));
      largest_pool = std::max(largest_pool, file.pool_bytes);
    }
    outline_.bytes += sum_of_largest(std::move(bytes), file_count);
  }
  outline_.bytes += 2 * largest_pool;  // while it is being made
}

size_t MinibatchOrder::bytes() const {
  size_t files = 0;
  for (const CountedSource& source : sources_) files += source.files.size();
  return files * kBytesPerListedFile;
}

Job MinibatchOrder::window_job(uint64_t window) const {
  return {.finish = [this, window] { return make_window(window); }};
}

const MinibatchOrder::CountedFile& MinibatchOrder::file_at(size_t source, uint64_t epoch,
                                                           uint64_t place) const {
  const std::vector<CountedFile>& files = sources_[source].files;
  return files[settings_.epochs.file_at(source, epoch, files.size(), place)];
}

// A lone source's windows are its groups, so that it reads each file once per epoch.
std::pair<uint64_t, uint64_t> MinibatchOrder::first_item_and_size(uint64_t window) const {
  if (sources_.size() > 1) return {window * outline_.items, outline_.items};
  const CountedSource& source = sources_[0];
  const uint64_t epoch = first_epoch_ + window / source.groups;
  const uint64_t begin = window % source.groups * settings_.shuffle_files;
  const uint64_t end = std::min<uint64_t>(begin + settings_.shuffle_files, source.files.size());
  uint64_t first = epoch * source.clusters;
  uint64_t size = 0;
  for (uint64_t place = 0; place < end; ++place) {
    (place < begin ? first : size) += file_at(0, epoch, place).clusters;
  }
  return {first, size};
}

std::shared_ptr<const Product> MinibatchOrder::make_window(uint64_t number) const {
  auto window = std::make_shared<MinibatchWindow>();
  std::vector<Walker> walkers;
  walkers.reserve(sources_.size());
  for (size_t source = 0; source < sources_.size(); ++source) {
    walkers.emplace_back(*this, source, *window);
  }
  const auto [first, size] = first_item_and_size(number);
  window->items.reserve(size);
  for (uint64_t i = 0; i < size; ++i) {
    const auto [source, turn] = mix_[first + i];
    window->items.push_back(walkers[source].at(turn));
  }
  return window;
}

}  // namespace sparsefeed::stream
