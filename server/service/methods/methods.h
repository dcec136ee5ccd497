// The methods that answer with frames. Each is a `Method`: it plans the engine's work for a
// request.
#pragma once

#include "server/service/calls/call_plan.h"

namespace sparsefeed::server {

CallPlan join_job(const std::string& request, const Catalog& catalog);
CallPlan stream_bullet_records(const std::string& request, const Catalog& catalog);
CallPlan stream_fens(const std::string& request, const Catalog& catalog);
CallPlan stream_positions(const std::string& request, const Catalog& catalog);
CallPlan features_from_fens(const std::string& request, const Catalog& catalog);

CallPlan stream_tiles(const std::string& request, const Catalog& catalog);
CallPlan stream_clusters(const std::string& request, const Catalog& catalog);
CallPlan load_container(const std::string& request, const Catalog& catalog);
CallPlan load_nag(const std::string& request, const Catalog& catalog);
CallPlan describe_hdf5(const std::string& request, const Catalog& catalog);

}  // namespace sparsefeed::server
