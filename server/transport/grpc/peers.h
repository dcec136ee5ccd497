// What gRPC does not say about its connections. Thread-safe.
#pragma once

#include <string_view>

#include "server/service/access/access.h"

namespace sparsefeed::server {

// Looks up and remembers the user behind a socket that was just accepted, if it is a TCP socket.
void note_tcp_peer(int socket);

// These two take gRPC's name for a call's peer, such as "ipv4:127.0.0.1:54780".
bool is_on_this_machine(std::string_view peer);
PeerUser user_of_tcp_peer(std::string_view peer);

}  // namespace sparsefeed::server
