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
    // Without the path, which by mistake may be the secret itself.
    throw Error(Error::Code::kInvalidArgument,
                (file.empty() ? "the file in " : "the file given in place of ") + variable +
                    " is empty or cannot be read");
  }
  credential = contents.str();
}

// So that a server's file of tokens also serves a client.
std::string first_token(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::string word;
    if (std::istringstream(line) >> word && word[0] != '#') return word;
  }
  throw Error(Error::Code::kInvalidArgument, "the token file holds no token");
}

}  // namespace

ConnectOptions with_credentials(ConnectOptions options, const CredentialFiles& files) {
  const bool given = !options.token.empty();
  complete(options.token, files.token, "SPARSEFEED_TOKEN_FILE");
  if (!given && !options.token.empty()) options.token = first_token(options.token);
  complete(options.trusted_certificates, files.trusted_certificates, "SPARSEFEED_TLS_CA_FILE");
  complete(options.certificate, files.certificate, "SPARSEFEED_TLS_CERT_FILE");
  complete(options.private_key, files.private_key, "SPARSEFEED_TLS_KEY_FILE");
  // gRPC would abort the process.
  if (options.certificate.empty() != options.private_key.empty())
    throw Error(Error::Code::kInvalidArgument, "a client certificate and its key go together");
  return options;
}

}  // namespace sparsefeed::client::detail
