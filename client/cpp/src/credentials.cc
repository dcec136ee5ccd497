#include "credentials.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace sparsefeed::client::detail {
namespace {

void complete(std::string& credential, const std::string& file, const std::string& variable) {
  const char* named = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): no other way
  const std::string path = file.empty() && named != nullptr ? named : file;
  if (!credential.empty() || path.empty()) return;
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  if (contents.fail()) {
    throw Error(Error::Code::kInvalidArgument,
                (file.empty() ? variable + " names " + path + ", which" : path) +
                    " is empty or cannot be read");
  }
  credential = contents.str();
}

}  // namespace

ConnectOptions with_credentials(ConnectOptions options, const CredentialFiles& files) {
  complete(options.token, files.token, "SPARSEFEED_TOKEN_FILE");
  options.token.erase(options.token.find_last_not_of(" \r\n") + 1);
  complete(options.trusted_certificates, files.trusted_certificates, "SPARSEFEED_TLS_CA_FILE");
  complete(options.certificate, files.certificate, "SPARSEFEED_TLS_CERT_FILE");
  complete(options.private_key, files.private_key, "SPARSEFEED_TLS_KEY_FILE");
  // gRPC would abort the process.
  if (options.certificate.empty() != options.private_key.empty())
    throw Error(Error::Code::kInvalidArgument, "a client certificate and its key go together");
  return options;
}

}  // namespace sparsefeed::client::detail
