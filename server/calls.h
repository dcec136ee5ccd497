// The service's methods, apart from gRPC: each turns a serialized request into work for the engine.
#pragma once

#include <string>

#include "base/roots.h"
#include "sparsefeed/v1/stream.pb.h"
#include "stream/spec.h"

namespace sparsefeed::server {

struct Call {
  stream::Spec spec;
  v1::Opened opened;    // what the method adds to the first frame
  std::string summary;  // for the log; empty for calls too frequent to log
};

// It throws an Error for a bad request.
using Method = Call (*)(const std::string& request, const Roots& roots);

Call join_job(const std::string& request, const Roots& roots);
Call stream_fens(const std::string& request, const Roots& roots);
Call stream_positions(const std::string& request, const Roots& roots);
Call features_from_fens(const std::string& request, const Roots& roots);

Call stream_tiles(const std::string& request, const Roots& roots);
Call stream_clusters(const std::string& request, const Roots& roots);
Call load_container(const std::string& request, const Roots& roots);
Call load_nag(const std::string& request, const Roots& roots);
Call describe_hdf5(const std::string& request, const Roots& roots);

}  // namespace sparsefeed::server
