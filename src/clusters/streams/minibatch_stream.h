#pragma once

#include <optional>

#include "clusters/streams/minibatch_order.h"
#include "storage/storage.h"
#include "stream/spec.h"

namespace sparsefeed::stream {

// Single clusters from many files, re-indexed and collated. Throws for a bad request. `storage`
// must outlive the engine.
Spec minibatch_stream(const Storage& storage, MinibatchSettings settings, const Reading& reading,
                      std::optional<Identity> resume = std::nullopt);

}  // namespace sparsefeed::stream
