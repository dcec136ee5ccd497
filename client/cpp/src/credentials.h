#pragma once

#include <string>

#include "sparsefeed/client.h"

namespace sparsefeed::client::detail {

struct CredentialFiles {
  std::string token;
  std::string trusted_certificates;
  std::string certificate;
  std::string private_key;
};

// Fills each credential that is empty from its file, or else from the file that its variable names.
// A token file's certificate is trusted unless other certificates are.
ConnectOptions with_credentials(ConnectOptions options, const CredentialFiles& files = {});

// `options.job`, or its default.
std::string job_label(const ConnectOptions& options);

// What the file in SPARSEFEED_TOKEN_FILE has now. Throws if that is no token.
std::string token_in_file();

}  // namespace sparsefeed::client::detail
