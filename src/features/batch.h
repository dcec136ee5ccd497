#pragma once

#include <functional>
#include <span>

#include "base/array.h"
#include "base/cpu.h"
#include "base/dispatcher.h"
#include "chess/record.h"
#include "expression/columns.h"
#include "features/feature_set.h"

namespace sparsefeed::features {

// What a batch holds for each position.
struct BatchLayout {
  static constexpr uint32_t kMaxOutputBuckets = 32;

  void validate() const;

  FeatureSet features;
  bool side_to_move_first = false;  // else White's row is the first
  uint32_t output_buckets = 0;      // bullet's, by piece count; 0 for none
  bool boards = false;
  expression::Columns columns;
};

// Records are given by address because a shuffled window leaves them where they were decoded.
using RecordRefs = std::span<const chess::Record* const>;

struct Outputs;
using Totals = std::array<size_t, 2>;  // of the indices in the first rows and in the second
using Kernels = Dispatcher<CpuLevel, Totals(const BatchLayout&, RecordRefs, const Outputs&)>;

Kernels& kernels();

// The unpadded arrays that the proto's Features describes, but for the columns. Throws for a
// position with more features than a padded row holds.
Arrays build_batch(const BatchLayout& layout, RecordRefs records, CpuLevel level = cpu_level());

// The same with a kernel that need not be a listed one.
using Kernel = std::function<Totals(const BatchLayout&, RecordRefs, const Outputs&)>;
Arrays build_batch(const BatchLayout& layout, RecordRefs records, const Kernel& kernel);

// As build_batch(), with the columns, and with every score and result 0. An error gives the number
// of the bad FEN.
Arrays build_batch_from_fens(const BatchLayout& layout, std::span<const std::string> fens);

// The arrays that the proto's StreamFens describes.
Arrays build_text_batch(RecordRefs records);

}  // namespace sparsefeed::features
