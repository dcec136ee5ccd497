#pragma once

#include <string>
#include <vector>

#include "base/array.h"
#include "storage/file.h"

namespace sparsefeed::clusters {

struct Description {
  struct Entry {
    std::string name;  // as flatten() gives it, without the level
    DType dtype = DType::kUint8;
    Array::Shape shape;
  };

  struct Level {
    int number = 0;
    size_t node_count = 0;  // of a container: its groups
    std::vector<std::string> keys;
    std::vector<Entry> arrays;
    // The column sums of the histogram "y", the last being unlabelled points.
    std::vector<int64_t> class_counts;
  };

  // "NAG", "Data", "Cluster", "InstanceData", "Histogram" or "CSRData".
  std::string kind;
  // The releases that write this layout: "v3", "v2.1", "v2.0", or a range such as "v1 to v2.1".
  std::string generation;
  size_t batch_size = 0;      // 0 unless it is a saved batch
  uint64_t byte_size = 0;     // of a whole load
  std::vector<Level> levels;  // a Data or a container has one, numbered 0
};

// Counting classes reads each level's histogram. The rest is metadata.
enum class ClassCounts { kSkip, kCount };

// Describes what a file holds. `group` may name a container or one level inside a NAG.
Description describe(const FileLocation& file, const std::string& group = "/",
                     ClassCounts class_counts = ClassCounts::kCount);

}  // namespace sparsefeed::clusters
