// The forms that a batch of positions takes.
#pragma once

#include <memory>

#include "features/batch.h"
#include "positions/position_order.h"
#include "stream/encoder.h"

namespace sparsefeed::positions {

class PositionEncoder : public stream::EncoderOf<PositionOrder> {
 public:
  // What its batches need, beyond a score and a result.
  virtual formats::Needs needs() const = 0;
};

// With `origins`, the order must have been opened with them too.
std::shared_ptr<const PositionEncoder> feature_encoder(features::BatchLayout layout,
                                                       bool origins = false);
std::shared_ptr<const PositionEncoder> fen_encoder(bool origins = false);
std::shared_ptr<const PositionEncoder> bullet_encoder(bool origins = false);

// An estimate.
uint64_t bytes_per_row(const features::BatchLayout& layout);

}  // namespace sparsefeed::positions
