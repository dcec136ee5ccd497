// The service's methods, apart from gRPC: each turns a serialized request into work for the engine.
#pragma once

#include <string>

#include "server/settings/datasets.h"
#include "sparsefeed/v1/stream.pb.h"
#include "storage/roots.h"
#include "stream/spec.h"

namespace sparsefeed::server {

// What a request may name. The roots outlive every call; the datasets may go with a reload.
struct Catalog {
  const Roots& roots;
  const Datasets& datasets;
  uint64_t memory_bytes;  // the server's budget
};

struct Call {
  stream::Spec spec;
  v1::Opened opened;       // what the method adds to the first frame
  std::string data;        // what a stream is of, for people; empty for a single call
  bool is_single = false;  // it ends with its one batch
};

// It throws an Error for a bad request.
using Method = Call (*)(const std::string& request, const Catalog& catalog);

Call join_job(const std::string& request, const Catalog& catalog);
Call stream_fens(const std::string& request, const Catalog& catalog);
Call stream_positions(const std::string& request, const Catalog& catalog);
Call features_from_fens(const std::string& request, const Catalog& catalog);

Call stream_tiles(const std::string& request, const Catalog& catalog);
Call stream_clusters(const std::string& request, const Catalog& catalog);
Call load_container(const std::string& request, const Catalog& catalog);
Call load_nag(const std::string& request, const Catalog& catalog);
Call describe_hdf5(const std::string& request, const Catalog& catalog);

}  // namespace sparsefeed::server
