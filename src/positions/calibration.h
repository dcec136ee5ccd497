// What a sample of each source tells: the filter's tables, and how much a block yields.
#pragma once

#include <memory>
#include <vector>

#include "positions/file_set.h"
#include "positions/window_shape.h"

namespace sparsefeed::positions {

// The blocks that a stream takes from each source.
struct SourceBlocks final : stream::Product {
  // Throws if a source with a weight has none.
  SourceBlocks(std::shared_ptr<const FileSet> prepared, const OrderSettings& settings);

  size_t bytes() const override;  // beside the files'

  std::shared_ptr<const FileSet> files;
  std::vector<BlockList> lists;
};

// It does not depend on the seed.
struct Calibration final : stream::Product {
  Calibration(SourceTables found, std::vector<SourceSample> sampled)
      : tables(std::move(found)), samples(std::move(sampled)) {}

  size_t bytes() const override {
    return sizeof(*this) + samples.size() * (sizeof(SourceSample) + sizeof(filter::FilterTables));
  }
  Retention retention() const override { return Retention::kLasting; }

  SourceTables tables;
  std::vector<SourceSample> samples;
  std::string new_file;  // one whose sample has what release 1 did not read, if any
};

// The job fails, saying why, if a source gives next to nothing.
stream::Job calibration_job(const std::shared_ptr<const OrderSettings>& settings,
                            const std::shared_ptr<const SourceBlocks>& sources);

}  // namespace sparsefeed::positions
