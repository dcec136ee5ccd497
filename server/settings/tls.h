#pragma once

#include <optional>
#include <string>

#include "server/settings/tokens.h"

namespace sparsefeed::server {

struct Settings;

// What both ports need for TLS, as PEM text.
struct Tls {
  // None without TLS. Throws for files that gRPC would refuse without a reason, or that every
  // client would refuse.
  static std::optional<Tls> read(const Settings& settings);

  std::string certificates;
  std::string private_key;
  std::string client_authorities;  // empty unless clients need a certificate
  WallTime expiry;

  bool operator==(const Tls&) const = default;
};

}  // namespace sparsefeed::server
