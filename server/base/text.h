// Text from outside, made fit to show. File names can be any bytes.
#pragma once

#include <string>
#include <string_view>

#include "base/progress.h"

namespace sparsefeed::server {

// Valid UTF-8 that fits gRPC's limit on a status.
std::string presentable(std::string_view message);

// The same, without the control characters that could forge a log line or drive a terminal.
std::string one_line(std::string_view message);

// The same for the name of a user, a job or a stream, of which only the first 200 bytes count.
std::string short_name(std::string_view name);

// Such as "unpacking a.zst, 1.5 GiB of 6.0 GiB". The activity is not made presentable.
std::string progress_text(const Progress& progress);

}  // namespace sparsefeed::server
