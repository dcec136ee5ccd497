#include "credentials.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace sparsefeed::client::detail {
namespace {

std::string value_of(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): no other way
  return value == nullptr ? "" : value;
}

bool is_on(const std::string& variable) {
  const std::string value = value_of(variable);
  if (value == "1" || value == "true") return true;
  if (value.empty() || value == "0" || value == "false") return false;
  throw Error(Error::Code::kInvalidArgument, variable + " must be 1, true, 0 or false");
}

void complete(std::string& credential, const std::string& file, const std::string& variable) {
  const std::string path = file.empty() ? value_of(variable) : file;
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
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (credential.starts_with(kByteOrderMark)) credential.erase(0, kByteOrderMark.size());
}

// So that a server's file of tokens also serves a client.
std::string first_token(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::string word;
    if (line.starts_with("-----BEGIN ")) break;
    if (std::istringstream(line) >> word && word[0] != '#') return word;
  }
  throw Error(Error::Code::kInvalidArgument, "the token file holds no token");
}

void trust_certificate_in(const std::string& token_file, ConnectOptions& options) {
  constexpr std::string_view kNameLabel = "\n# server name:";
  const size_t certificate = token_file.find("-----BEGIN CERTIFICATE-----");
  if (certificate == std::string::npos) return;
  options.trusted_certificates = token_file.substr(certificate);
  const size_t label = token_file.find(kNameLabel);
  if (label != std::string::npos && options.server_name.empty())
    std::istringstream(token_file.substr(label + kNameLabel.size())) >> options.server_name;
}

}  // namespace

std::string job_label(const ConnectOptions& options) {
  if (!options.job.empty()) return options.job;
  if (std::string label = value_of("SPARSEFEED_JOB"); !label.empty()) return label;
  const std::string number = value_of("SLURM_JOB_ID");
  return number.empty() ? program_invocation_short_name : "slurm-" + number;
}

std::string token_in_file() {
  std::string text;
  complete(text, "", "SPARSEFEED_TOKEN_FILE");
  return first_token(text);
}

ConnectOptions with_credentials(ConnectOptions options, const CredentialFiles& files) {
  options.plaintext = options.plaintext || is_on("SPARSEFEED_PLAINTEXT");
  std::string token_file;
  if (options.token.empty()) complete(token_file, files.token, "SPARSEFEED_TOKEN_FILE");
  if (!token_file.empty()) options.token = first_token(token_file);
  complete(options.trusted_certificates, files.trusted_certificates, "SPARSEFEED_TLS_CA_FILE");
  if (options.trusted_certificates.empty() && !options.plaintext)
    trust_certificate_in(token_file, options);
  complete(options.certificate, files.certificate, "SPARSEFEED_TLS_CERT_FILE");
  complete(options.private_key, files.private_key, "SPARSEFEED_TLS_KEY_FILE");
  for (const auto* pem :
       {&options.trusted_certificates, &options.certificate, &options.private_key}) {
    if (!pem->empty() && pem->find("-----BEGIN ") == std::string::npos)
      throw Error(Error::Code::kInvalidArgument, "a TLS certificate or key is not in PEM format");
  }
  // gRPC would abort the process.
  if (options.certificate.empty() != options.private_key.empty())
    throw Error(Error::Code::kInvalidArgument, "a client certificate and its key go together");
  return options;
}

}  // namespace sparsefeed::client::detail
