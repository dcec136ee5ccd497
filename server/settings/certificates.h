// X.509 certificates and their keys, as PEM text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/settings/tokens.h"

struct x509_st;

namespace sparsefeed::server {

WallTime expiry_of(const x509_st& certificate);

// What the first certificate of a chain says.
struct CertificateFacts {
  WallTime expiry;
  std::string name;  // one of the hosts that the certificate is good for; may be empty
  std::string common_name;
  bool made_by_us = false;  // by `make_certificate`
};

// None if the text has no certificate.
std::optional<CertificateFacts> first_certificate_facts(std::string_view chain);

// The chain's self-signed certificate, which is what a client has to trust. Empty if it has none.
std::string root_certificate(std::string_view chain);

// False if any of its certificates is damaged or cut short.
bool is_whole_chain(std::string_view chain);

bool holds_private_key(std::string_view text);  // that has no password
bool suits_all_clients(std::string_view key);
bool is_key_of(std::string_view key, std::string_view chain);

std::string make_private_key();

// A self-signed certificate. Token files hold a copy, so it serves at any address and for as long
// as the tokens do.
std::string make_certificate(std::string_view key);

}  // namespace sparsefeed::server
