// Requests for chess positions, as specs for the engine. They throw for a bad request.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "positions/encoders.h"
#include "storage/roots.h"
#include "stream/spec.h"

namespace sparsefeed::positions {

inline constexpr size_t kMaxFens = size_t{1} << 20;

stream::Spec position_stream(const Resources& resources, OrderSettings settings,
                             std::shared_ptr<const PositionEncoder> encoder,
                             stream::Reading reading,
                             std::optional<stream::Identity> resume = std::nullopt,
                             stream::Changes changes = stream::Changes::kRefuse);

// The spec that `make_spec` gives, once the layout's tables have been unpacked within the engine's
// budget. `reading` is that spec's.
stream::Spec with_tables(features::BatchLayout layout, const stream::Reading& reading,
                         std::function<stream::Spec(features::BatchLayout)> make_spec);

// One batch, with every score and result 0.
stream::Spec fen_batch(std::vector<std::string> fens, features::BatchLayout layout);

}  // namespace sparsefeed::positions
