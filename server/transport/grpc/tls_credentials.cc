// gRPC's C++ credentials hold one certificate for good, or watch files that nobody has checked.
// Its C interface can ask for a new one.

#include "server/transport/grpc/tls_credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <mutex>

namespace sparsefeed::server {
namespace {

class CertificateSource {
 public:
  explicit CertificateSource(const Daemon& daemon) : daemon_(daemon) {}

  grpc_server_credentials* make_credentials() {
    const auto request = daemon_.tls()->client_authorities.empty()
                             ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                             : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(request, fetch, this));
  }

 private:
  static grpc_ssl_certificate_config_reload_status fetch(
      void* source, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<CertificateSource*>(source);
    const std::lock_guard lock(self.mutex_);
    const std::shared_ptr<const Tls> tls = self.daemon_.tls();
    if (std::exchange(self.given_, tls) == tls) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{tls->private_key.c_str(), tls->certificates.c_str()};
    // gRPC insists on authorities even where it asks no client for a certificate.
    const std::string& authorities =
        tls->client_authorities.empty() ? tls->certificates : tls->client_authorities;
    *config = grpc_ssl_server_certificate_config_create(authorities.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const Daemon& daemon_;
  std::mutex mutex_;  // guards `given_`
  std::shared_ptr<const Tls> given_;
};

// The base class is abstract in Debian 12's gRPC, and holds the C object itself in later ones.
template <class Base>
class RenewableCredentials final : public Base {
 public:
  RenewableCredentials(std::unique_ptr<CertificateSource> source, grpc_server_credentials* made)
    requires(!std::is_abstract_v<Base>)
      : Base(made), source_(std::move(source)), made_(made) {}

  RenewableCredentials(std::unique_ptr<CertificateSource> source, grpc_server_credentials* made)
    requires std::is_abstract_v<Base>
      : source_(std::move(source)), made_(made) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), made_);
  }

  std::unique_ptr<CertificateSource> source_;
  grpc_server_credentials* made_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> tls_credentials(const Daemon& daemon) {
  auto source = std::make_unique<CertificateSource>(daemon);
  grpc_server_credentials* made = source->make_credentials();
  return std::make_shared<RenewableCredentials<grpc::ServerCredentials>>(std::move(source), made);
}

}  // namespace sparsefeed::server
