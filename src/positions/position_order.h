// The order of a stream of chess positions, as docs/order.md defines it.
#pragma once

#include <memory>
#include <vector>

#include "chess/record.h"
#include "positions/block_reader.h"
#include "positions/calibration.h"
#include "stream/order.h"

namespace sparsefeed::positions {

// The records stay where they were decoded, and only their addresses are shuffled.
struct PositionWindow final : stream::Window {
  size_t bytes() const override;
  uint64_t size() const override { return order.size(); }

  std::vector<chess::Records> blocks;
  PooledVector<const chess::Record*> order;
};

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
  BlockToRead block_in(uint64_t window, uint64_t i) const;
  BlockToRead block_of(size_t source, uint64_t turn) const;

  std::shared_ptr<const OrderSettings> settings_;
  std::shared_ptr<const SourceBlocks> sources_;
  filter::FilterTables tables_;
  std::vector<BlockRate> rates_;
  uint64_t first_window_ = 0;  // of the epoch
  size_t expected_per_block_ = 0;
  Outline outline_;
};

}  // namespace sparsefeed::positions
