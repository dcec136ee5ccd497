// Which user of this machine is at the other end of a loopback connection.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "server/service/access/access.h"

namespace sparsefeed::server {

// One end of a TCP connection. An IPv4 address is held in its IPv6 form.
struct Endpoint {
  // None unless the host is an IP address.
  static std::optional<Endpoint> parse(const std::string& host, uint16_t port);
  // None unless `socket` is a connected TCP socket.
  static std::optional<Endpoint> peer_of(int socket);

  bool is_ipv4() const;
  bool is_loopback() const;
  bool operator==(const Endpoint&) const = default;

  std::array<uint8_t, 16> address{};
  uint16_t port = 0;
};

// Asks the kernel who owns the other end of an accepted TCP socket. Thread-safe.
PeerUser user_behind(int socket);

}  // namespace sparsefeed::server
