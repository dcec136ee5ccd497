#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/access.h"

struct x509_st;

namespace sparsefeed::server {

// What both ports need for TLS, as PEM text.
struct Tls {
  // None without TLS. It throws for what gRPC would refuse without a reason, or every client would.
  static std::optional<Tls> read(const Settings& settings);

  std::string certificates;
  std::string private_key;
  std::string client_authorities;  // empty unless clients need a certificate
  WallTime expiry;
};

WallTime expiry_of(const x509_st& certificate);

// Of the first certificate in it.
std::optional<WallTime> expiry_of_pem(std::string_view pem);

}  // namespace sparsefeed::server
