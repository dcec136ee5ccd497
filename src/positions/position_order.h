// The order of a stream of chess positions, as docs/order.md defines it.
#pragma once

#include <memory>
#include <vector>

#include "positions/block_reader.h"
#include "positions/calibration.h"
#include "positions/position_window.h"

namespace sparsefeed::positions {

// How many blocks each window of the settings' stage takes from each source. For a finite stream
// the denominator is the number of that stage's windows, or 1 if it has none.
std::vector<BlockRate> rates_of(const OrderSettings& settings, const Calibration& calibration);

class PositionOrder final : public stream::Order {
 public:
  using WindowType = PositionWindow;

  PositionOrder(std::shared_ptr<const OrderSettings> settings,
                std::shared_ptr<const SourceBlocks> sources, const Calibration& calibration);

  size_t bytes() const override;
  Retention retention() const override;
  const Outline& outline() const override { return outline_; }
  stream::Job window_job(uint64_t window) const override;
  std::optional<stream::Job> survey_job(uint64_t window) const override;

 private:
  std::shared_ptr<const Product> make_window(uint64_t number,
                                             std::vector<formats::BlockContents> contents) const;
  uint64_t first_turn(size_t source, uint64_t window) const;
  uint64_t turns_in(size_t source, uint64_t window) const;
  BlockToRead block_in(uint64_t window, uint64_t i) const;
  BlockToRead block_of(size_t source, uint64_t turn) const;

  std::shared_ptr<const OrderSettings> settings_;
  std::shared_ptr<const SourceBlocks> sources_;
  SourceTables tables_;
  std::vector<chess::Fields> needs_;  // by source
  std::vector<BlockRate> rates_;
  uint64_t windows_before_epoch_ = 0;
  size_t expected_per_block_ = 0;
  Outline outline_;
};

}  // namespace sparsefeed::positions
