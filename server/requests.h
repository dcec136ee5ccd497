// The parts that requests have in common, from protobuf to the library's types.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sparsefeed/v1/stream.pb.h"
#include "stream/file_list.h"
#include "stream/spec.h"

namespace sparsefeed::server {

// A field that this server does not know is refused: ignoring it would give other data than was
// asked for.
void parse_request(const std::string& bytes, google::protobuf::Message& request);

std::vector<stream::Source> to_sources(
    const google::protobuf::RepeatedPtrField<v1::Source>& sources);

template <class Request>
std::optional<stream::Part> part_of(const Request& request) {
  if (!request.has_part()) return std::nullopt;
  const auto& split = request.part().split();
  return stream::Part::named(request.part().name(),
                             {split.data(), static_cast<size_t>(split.size())});
}

stream::Reading to_reading(const v1::Reading& reading);
std::optional<stream::Identity> resumed_identity(const v1::Reading& reading);

// For Call::summary.
std::string summarize(const std::vector<stream::Source>& sources, const stream::Reading& reading);

}  // namespace sparsefeed::server
