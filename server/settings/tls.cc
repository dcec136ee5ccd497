#include "server/settings/tls.h"

#include "config/text_file.h"
#include "server/settings/certificates.h"
#include "server/settings/settings.h"

namespace sparsefeed::server {
namespace {

constexpr std::string_view kDamaged = "one of its certificates is damaged or cut short";

void require(bool holds, const std::filesystem::path& file, std::string_view problem) {
  if (!holds) fail(ErrorKind::kInvalidArgument, "{}: {}", file.string(), problem);
}

}  // namespace

std::optional<Tls> Tls::read(const Settings& settings) {
  if (settings.server_cert_file.empty()) return std::nullopt;
  Tls tls{config::read_text(settings.server_cert_file),
          config::read_text(settings.server_key_file)};
  const auto certificate = first_certificate_facts(tls.certificates);
  require(certificate.has_value(), settings.server_cert_file, "it holds no PEM certificate");
  require(is_whole_chain(tls.certificates), settings.server_cert_file, kDamaged);
  require(holds_private_key(tls.private_key), settings.server_key_file,
          "it holds no PEM private key, or one with a password");
  require(is_key_of(tls.private_key, tls.certificates), settings.server_key_file,
          "it is not the key of " + settings.server_cert_file.string());
  require(
      suits_all_clients(tls.private_key), settings.server_key_file,
      "not all clients can use a key of this kind; make one of RSA-2048 or larger, P-256 or P-384");
  tls.expiry = certificate->expiry;
  require(tls.expiry > wall_time(), settings.server_cert_file, "the certificate has expired");
  if (!settings.client_ca_file.empty()) {
    tls.client_authorities = config::read_text(settings.client_ca_file);
    require(first_certificate_facts(tls.client_authorities).has_value(), settings.client_ca_file,
            "it holds no PEM certificate");
    require(is_whole_chain(tls.client_authorities), settings.client_ca_file, kDamaged);
  }
  return tls;
}

}  // namespace sparsefeed::server
