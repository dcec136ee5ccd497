#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clusters/arrays/index.h"
#include "clusters/arrays/nag.h"
#include "clusters/layouts/load_options.h"
#include "storage/file.h"

namespace sparsefeed::clusters {

struct LazyNag;

struct SelectStep {
  int level = 0;
  Index index;  // among the nodes that the steps before have left
};

// Whether a selection says where its nodes came from. Every level then gains "node_id", and a
// lowest level with "sub" gains "sub_id": the former number of each renumbered member.
enum class NodeIds { kOmit, kAdd };

// A Nag to load, select from or sample, in a file or in memory. Opening reads metadata only; each
// call then reads and checks just what it needs. Thread-safe. Copies share the open file.
class Tile {
 public:
  // A file that holds a single Data opens as level 0.
  static Tile open(const FileLocation& file, const LoadOptions& options = {});
  explicit Tile(const Nag& nag);

  int first_level() const;
  int last_level() const;
  size_t node_count(int level) const;
  // The size of the arrays that load() returns.
  uint64_t byte_size() const;

  Nag load() const;

  // Keeps the nodes of each step in turn, with their descendants and ancestors. An index must not
  // be empty or repeat a node. Steps with Everything change nothing.
  Nag select(std::span<const SelectStep> steps, NodeIds node_ids = NodeIds::kOmit) const;

  // The same tile in memory, laid out for many selections or samples, which give the same results
  // faster. It takes byte_size(), any links that the filter left out, and 4 bytes per point. It
  // does not keep the file open. Its load() is slower than the file's.
  Tile preload() const;

  // For this library's own use.
  explicit Tile(std::shared_ptr<const LazyNag> source) : source_(std::move(source)) {}
  const LazyNag& source() const { return *source_; }

 private:
  std::shared_ptr<const LazyNag> source_;
};

}  // namespace sparsefeed::clusters
