#pragma once

#include <cstdint>
#include <functional>

#include "stream/spec.h"

namespace sparsefeed::stream {

// What a call will do, once it has had a look at its input.
struct SingleBatch {
  uint64_t bytes = 0;  // an estimate of the result
  std::function<Arrays()> build;
};

// A call as a stream of one batch, so that it runs under the same limits and fairness as streams.
// `prepare` runs on a worker.
Spec single_batch(std::function<SingleBatch()> prepare);

}  // namespace sparsefeed::stream
