#pragma once

#include "sparsefeed/client.h"
#include "sparsefeed/v1/positions.pb.h"

namespace sparsefeed::client::detail {

v1::PositionStreamRequest to_request(const StreamOptions& options);
v1::Features to_request(const Features& features);

}  // namespace sparsefeed::client::detail
