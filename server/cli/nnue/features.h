// Whether a checkout of nnue-pytorch numbers its features as we do. It renumbers them without a
// change to its C structures, and never looks at a batch's number of inputs.
#pragma once

#include <filesystem>
#include <span>

#include "chess/types.h"

namespace sparsefeed::server {

// Throws unless the checkout's features are ours. `their_libraries` are the trainer's own built
// loaders.
void require_same_features(const std::filesystem::path& checkout, chess::Convention convention,
                           const std::filesystem::path& our_library,
                           std::span<const std::filesystem::path> their_libraries);

}  // namespace sparsefeed::server
