// The order of a stream of single clusters, as docs/cluster-order.md defines it.
#pragma once

#include <memory>
#include <vector>

#include "clusters/operations/pool.h"
#include "clusters/streams/epochs.h"
#include "clusters/streams/files.h"
#include "stream/order.h"

namespace sparsefeed::stream {

// All that the order depends on, beside the files.
struct MinibatchSettings {
  static constexpr uint32_t kMaxShuffleFiles = 1024;

  EpochSettings epochs;
  ContainerPlace place;
  uint32_t shuffle_files = 4;  // whose clusters are shuffled together
};

struct MinibatchWindow final : Window {
  struct File {
    std::string name;  // a copy, for a cached window may outlive its order
    clusters::ClusterPool pool;
  };

  struct Item {
    const File* file = nullptr;
    uint32_t cluster = 0;
    uint64_t epoch = 0;
  };

  size_t bytes() const override;
  uint64_t size() const override { return items.size(); }

  std::vector<std::unique_ptr<const File>> files;
  std::vector<Item> items;
};

struct ContainerSize {
  static ContainerSize measure(const ListedFile& file, const MinibatchSettings& settings);

  uint64_t clusters = 0;
  uint64_t clusters_in_part = 0;
  uint64_t points = 0;
};

class MinibatchOrder final : public Order {
 public:
  using WindowType = MinibatchWindow;

  // `sizes` has all sources' in a row. Throws if a source has no clusters.
  MinibatchOrder(MinibatchSettings settings, const FilesBySource& sources,
                 std::span<const ContainerSize> sizes, uint64_t first_epoch);

  // The largest of the files' means, rounded up.
  uint64_t points_per_cluster() const { return points_per_cluster_; }

  size_t bytes() const override;
  Retention retention() const override { return retention_; }
  const Outline& outline() const override { return outline_; }
  Job window_job(uint64_t window) const override;

 private:
  struct CountedFile {
    ListedFile listed;
    uint64_t clusters = 0;  // in the part
    uint64_t pool_bytes = 0;
  };

  struct CountedSource {
    std::vector<CountedFile> files;  // those with clusters
    uint64_t clusters = 0;
    uint64_t groups = 0;  // per epoch
  };

  class Walker;

  CountedSource count(std::span<const ListedFile> files, std::span<const ContainerSize> sizes);
  void estimate_windows();
  const CountedFile& file_at(size_t source, uint64_t epoch, uint64_t place) const;
  std::pair<uint64_t, uint64_t> first_item_and_size(uint64_t window) const;
  std::shared_ptr<const Product> make_window(uint64_t number) const;

  MinibatchSettings settings_;
  uint64_t first_epoch_;
  SourceMix mix_;
  Retention retention_;
  std::vector<CountedSource> sources_;
  uint64_t points_per_cluster_ = 0;
  Outline outline_;
};

}  // namespace sparsefeed::stream
