// Text from outside, made fit to show. File names can be any bytes.
#pragma once

#include <string>
#include <string_view>

namespace sparsefeed::server {

// Valid UTF-8 that fits gRPC's limit on a status.
std::string presentable(std::string_view message);

// Likewise, and without the control characters that could forge a log line or drive a terminal.
std::string one_line(std::string_view message);

}  // namespace sparsefeed::server
