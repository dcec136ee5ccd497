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
// `prepare` runs on a worker, after `look_at` has for each of the call's `files` in turn.
Spec single_batch(std::function<SingleBatch()> prepare, size_t files = 0,
                  std::function<void(size_t file)> look_at = nullptr);

}  // namespace sparsefeed::stream
