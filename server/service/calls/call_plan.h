#pragma once

#include <functional>
#include <string>
#include <vector>

#include "server/service/catalog.h"
#include "sparsefeed/v1/stream.pb.h"
#include "stream/spec.h"

namespace sparsefeed::server {

// A checked request: the work for the engine, and how to answer the client.
struct CallPlan {
  // Single calls and JoinJob are no streams: they have no order key, and no row in the status.
  bool is_stream() const { return !unit.empty(); }

  stream::Spec spec;
  v1::Opened opened;       // what the method adds to the first frame
  std::string data;        // names a stream's files or dataset, for people
  std::string unit;        // of a stream's items: "positions", "tiles" or "clusters"
  bool is_single = false;  // the call ends with its one batch
  bool sends_progress = false;
  std::vector<std::string> expressions;  // for people, a line each
};

// Turns a serialized request into a plan, or throws an Error.
using Method = std::function<CallPlan(const std::string& request, const Catalog& catalog)>;

}  // namespace sparsefeed::server
