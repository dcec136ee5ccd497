#include "server/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <ctime>
#include <memory>

#include "server/settings.h"

namespace sparsefeed::server {
namespace {

// Null if the text has no such object. Without the callback, OpenSSL would ask on the terminal.
template <class T>
std::shared_ptr<T> from_pem(std::string_view pem, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                            void (*release)(T*)) {
  const std::shared_ptr<BIO> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())),
                                   BIO_free);
  T* object = read(input.get(), nullptr, [](char*, int, int, void*) { return -1; }, nullptr);
  ERR_clear_error();
  return {object, release};
}

std::shared_ptr<X509> first_certificate(std::string_view pem) {
  return from_pem(pem, PEM_read_bio_X509, X509_free);
}

void require(bool holds, const std::filesystem::path& file, std::string_view problem) {
  if (!holds) fail(ErrorKind::kInvalidArgument, "{}: {}", file.string(), problem);
}

}  // namespace

std::optional<Tls> Tls::read(const Settings& settings) {
  if (settings.server_cert_file.empty()) return std::nullopt;
  Tls tls{config::read_text(settings.server_cert_file),
          config::read_text(settings.server_key_file)};
  const auto certificate = first_certificate(tls.certificates);
  require(certificate != nullptr, settings.server_cert_file, "it holds no PEM certificate");
  const auto key = from_pem(tls.private_key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  require(key != nullptr, settings.server_key_file,
          "it holds no PEM private key, or one with a password");
  require(X509_check_private_key(certificate.get(), key.get()) == 1, settings.server_key_file,
          "it is not the key of " + settings.server_cert_file.string());
  tls.expiry = expiry_of(*certificate);
  require(X509_cmp_current_time(X509_get0_notAfter(certificate.get())) > 0,
          settings.server_cert_file, "the certificate has expired");
  if (!settings.client_ca_file.empty()) {
    tls.client_authorities = config::read_text(settings.client_ca_file);
    require(first_certificate(tls.client_authorities) != nullptr, settings.client_ca_file,
            "it holds no PEM certificate");
  }
  return tls;
}

WallTime expiry_of(const X509& certificate) {
  std::tm time{};
  if (ASN1_TIME_to_tm(X509_get0_notAfter(&certificate), &time) != 1) return {};
  return WallTime(std::chrono::seconds(::timegm(&time)));
}

std::optional<WallTime> expiry_of_pem(std::string_view pem) {
  const auto certificate = first_certificate(pem);
  return certificate ? std::optional(expiry_of(*certificate)) : std::nullopt;
}

}  // namespace sparsefeed::server
