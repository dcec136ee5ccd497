// The names of the machine and of the user that the server runs on and as.
#pragma once

#include <string>

namespace sparsefeed::server {

const std::string& host_name();

// The user's number where it has no name, as in a container.
const std::string& own_user_name();

}  // namespace sparsefeed::server
