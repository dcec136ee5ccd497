// The parts that requests have in common, from protobuf to the library's types.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/service/methods/parsing.h"
#include "server/settings/datasets.h"
#include "sparsefeed/v1/stream.pb.h"
#include "stream/file_list.h"
#include "stream/spec.h"

namespace sparsefeed::server {

// The data that a stream request names, by its patterns or through a dataset.
struct Selection {
  std::string name;
  config::Sources sources;
  std::optional<stream::Part> part;
  std::optional<config::FilterValues> default_filter;
  filter::OwnRules default_own_rules;
  bool default_split_by_game = false;
};

Selection select(const google::protobuf::RepeatedPtrField<v1::Source>& sources,
                 const v1::Part* part, const Datasets& datasets, bool has_order_key);

template <class Request>
Selection select(const Request& request, const Datasets& datasets) {
  return select(request.sources(), request.has_part() ? &request.part() : nullptr, datasets,
                !request.reading().order_key().empty());
}

stream::Reading to_reading(const v1::Reading& reading);
std::optional<stream::Identity> resumed_identity(const v1::Reading& reading);

}  // namespace sparsefeed::server
