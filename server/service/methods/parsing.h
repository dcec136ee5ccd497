// From a request's bytes to its message, within limits.
#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace sparsefeed::server {

// Throws for a malformed request, for one that would take too much memory, and for a field that
// this server does not know: ignoring that would give other data than was asked for.
void parse_request(const std::string& bytes, google::protobuf::Message& request);

// The same, for a message with `sources` and `reading`. If the reading has an order key, the files
// are known already. Only the first pattern is then parsed, to name the stream, and the other
// patterns and the interpretations are skipped: a replica gets such a request for every batch.
void parse_stream_request(const std::string& bytes, google::protobuf::Message& request);

}  // namespace sparsefeed::server
