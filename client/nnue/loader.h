// What both generations of the drop-in library do, apart from their C structures.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "environment.h"
#include "sparsefeed/client.h"

namespace sparsefeed::nnue {

struct StreamRequest {
  client::Convention convention;
  std::span<const char* const> files;
  int batch_size;
  bool cyclic;
  client::Filter filter;
  std::optional<Rank> rank;  // the 2025 trainer passes none
};

// A stream that is still to be opened.
template <class Batch>
using Opener = std::function<client::Stream<Batch>()>;

Opener<client::Batch> plan_positions(const StreamRequest& request, const std::string& features);
Opener<client::FenBatch> plan_fens(const StreamRequest& request);

// gRPC does not survive a fork, and would hang.
bool forked();
void refuse_fork();

// Built here, without a server. Every score and result is 0.
client::Batch from_fens(const std::string& names, client::Convention convention,
                        std::span<const char* const> fens);

// The interface has no way to return an error, and the trainer would take null for the end of the
// data.
[[noreturn]] void die(const char* cause);

}  // namespace sparsefeed::nnue
