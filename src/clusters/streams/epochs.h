// What the orders of tiles and of clusters have in common, as docs/cluster-order.md defines it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/extensions.h"
#include "stream/file_list.h"
#include "stream/purposes.h"

namespace sparsefeed::stream {

// A source is an endless sequence of epochs, each of which goes through its files once.
struct EpochSettings {
  void validate() const;
  Identity identity(const std::string& kind) const;

  FileList::Request file_request(Identity identity, const Resumption& resumption) const {
    return {sources, part, shuffle, std::move(identity), resumption, nullptr, {has_hdf5_extension}};
  }

  // The epoch that the stream's first window is of.
  uint64_t first_epoch(const Resumption& resumption) const {
    return shuffle && !cyclic ? resumption.epoch : 0;
  }

  // Which of a source's `count` files comes at `place` in that epoch.
  uint64_t file_at(size_t source, uint64_t epoch, uint64_t count, uint64_t place) const;

  std::vector<Source> sources;
  std::optional<Part> part;
  uint64_t seed = 0;
  bool cyclic = true;
  bool shuffle = true;
};

// Interleaves sources evenly by weight. Any item can be placed without those before it.
class SourceMix {
 public:
  struct Turn {
    size_t source = 0;
    uint64_t number = 0;  // how many items that source gave before
  };

  explicit SourceMix(std::span<const Source> sources);

  Turn operator[](uint64_t item) const;

  // How many items the stream has for every `turns` of that source, rounded down.
  uint64_t items_for(size_t source, uint64_t turns) const;

 private:
  std::vector<uint64_t> weights_;
  uint64_t total_ = 0;
};

}  // namespace sparsefeed::stream
