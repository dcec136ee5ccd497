#include "server/settings/certificates.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <memory>

#include "base/error.h"
#include "base/random.h"
#include "server/base/host.h"

namespace sparsefeed::server {
namespace {

constexpr const char* kOurName = "sparsefeed";
constexpr const char* kOurOrganization = "sparsefeed token add";
constexpr int kDaysValid = 36'500;
constexpr int kDaysBackdated = 2;  // for clients whose clocks are behind

std::shared_ptr<BIO> reader_of(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// Without this callback, OpenSSL would ask on the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

// Null after the last certificate.
std::shared_ptr<X509> next_certificate(const std::shared_ptr<BIO>& reader) {
  X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr);
  ERR_clear_error();
  return {certificate, X509_free};
}

std::shared_ptr<EVP_PKEY> private_key_in(std::string_view text) {
  EVP_PKEY* key = PEM_read_bio_PrivateKey(reader_of(text).get(), nullptr, no_password, nullptr);
  ERR_clear_error();
  return {key, EVP_PKEY_free};
}

void require(bool succeeded) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  fail(ErrorKind::kInternal, "OpenSSL cannot make a certificate: {}",
       reason != nullptr ? reason : "it gives no reason");
}

std::string text_from(const auto& write) {
  const std::shared_ptr<BIO> writer(BIO_new(BIO_s_mem()), BIO_free);
  require(write(writer.get()) == 1);
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(writer.get(), &text));
  return {text, size};
}

std::string to_pem(const X509& certificate) {
  return text_from([&](BIO* writer) { return PEM_write_bio_X509(writer, &certificate); });
}

std::string subject_field(const X509& certificate, int field) {
  std::array<char, 256> text{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(&certificate), field, text.data(), text.size());
  return text.data();
}

std::string name_of(const X509& certificate) {
  const std::shared_ptr<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    int type = 0;
    const void* value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), i), &type);
    if (type != GEN_DNS && type != GEN_IPADD) continue;
    const auto* bytes = static_cast<const ASN1_STRING*>(value);
    std::string name(bytes->data, bytes->data + bytes->length);
    if (type == GEN_DNS) return name.starts_with("*.") ? kOurName + name.substr(1) : name;
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (name.size() == sizeof(in_addr) || name.size() == sizeof(in6_addr)) {
      return ::inet_ntop(name.size() == sizeof(in_addr) ? AF_INET : AF_INET6, name.data(),
                         text.data(), text.size());
    }
  }
  return subject_field(certificate, NID_commonName);
}

// All names but the first are for browsers, curl and the like, which go by the address.
std::string our_names() {
  std::string names = fmt::format("DNS:{},DNS:localhost,IP:127.0.0.1,IP:::1", kOurName);
  const std::string& host = host_name();
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.';
  };
  return !host.empty() && std::ranges::all_of(host, is_plain) ? names + ",DNS:" + host : names;
}

void add_to_subject(X509& certificate, int field, const char* text) {
  require(X509_NAME_add_entry_by_NID(X509_get_subject_name(&certificate), field, MBSTRING_ASC,
                                     reinterpret_cast<const uint8_t*>(text), -1, -1, 0) == 1);
}

void add_extension(X509& certificate, int kind, const std::string& value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, &certificate, &certificate, nullptr, nullptr, 0);
  const std::shared_ptr<X509_EXTENSION> extension(
      X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
  require(extension && X509_add_ext(&certificate, extension.get(), -1) == 1);
}

}  // namespace

WallTime expiry_of(const X509& certificate) {
  std::tm time{};
  if (ASN1_TIME_to_tm(X509_get0_notAfter(&certificate), &time) != 1) return {};
  return WallTime(std::chrono::seconds(::timegm(&time)));
}

std::optional<CertificateFacts> first_certificate_facts(std::string_view chain) {
  const auto certificate = next_certificate(reader_of(chain));
  if (!certificate) return std::nullopt;
  return CertificateFacts{expiry_of(*certificate), name_of(*certificate),
                          subject_field(*certificate, NID_commonName),
                          subject_field(*certificate, NID_organizationName) == kOurOrganization};
}

std::string root_certificate(std::string_view chain) {
  const auto reader = reader_of(chain);
  while (const auto certificate = next_certificate(reader)) {
    if (X509_self_signed(certificate.get(), 1) == 1) return to_pem(*certificate);
  }
  return "";
}

bool is_whole_chain(std::string_view chain) {
  constexpr std::string_view kStart = "-----BEGIN CERTIFICATE-----";
  const auto reader = reader_of(chain);
  for (size_t at = chain.find(kStart); at != std::string_view::npos;
       at = chain.find(kStart, at + 1)) {
    if (!next_certificate(reader)) return false;
  }
  return true;
}

bool holds_private_key(std::string_view text) { return private_key_in(text) != nullptr; }

bool suits_all_clients(std::string_view key) {
  const auto parsed = private_key_in(key);
  if (!parsed) return false;
  std::array<char, 64> name{};
  EVP_PKEY_get_group_name(parsed.get(), name.data(), name.size(), nullptr);
  ERR_clear_error();
  const std::string_view curve = name.data();
  if (EVP_PKEY_is_a(parsed.get(), "RSA") == 1) return EVP_PKEY_get_bits(parsed.get()) >= 2048;
  return curve == "prime256v1" || curve == "secp384r1";
}

bool is_key_of(std::string_view key, std::string_view chain) {
  const auto certificate = next_certificate(reader_of(chain));
  const auto parsed = private_key_in(key);
  return certificate && parsed && X509_check_private_key(certificate.get(), parsed.get()) == 1;
}

// grpcio's TLS library can use neither Ed25519 nor P-521.
std::string make_private_key() {
  const std::shared_ptr<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                      EVP_PKEY_free);
  require(key != nullptr);
  return text_from([&](BIO* writer) {
    return PEM_write_bio_PrivateKey(writer, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

std::string make_certificate(std::string_view key) {
  const auto signer = private_key_in(key);
  const std::shared_ptr<X509> made(X509_new(), X509_free);
  require(signer && made);
  X509* const certificate = made.get();
  add_to_subject(*made, NID_organizationName, kOurOrganization);
  add_to_subject(*made, NID_commonName, kOurName);
  require(X509_set_version(certificate, X509_VERSION_3) == 1 &&
          ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), fresh_seed() | 1) == 1 &&
          X509_time_adj_ex(X509_getm_notBefore(certificate), -kDaysBackdated, 0, nullptr) &&
          X509_time_adj_ex(X509_getm_notAfter(certificate), kDaysValid, 0, nullptr) &&
          X509_set_issuer_name(certificate, X509_get_subject_name(certificate)) == 1 &&
          X509_set_pubkey(certificate, signer.get()) == 1);
  add_extension(*made, NID_subject_alt_name, our_names());
  add_extension(*made, NID_basic_constraints, "critical,CA:FALSE");
  add_extension(*made, NID_ext_key_usage, "serverAuth");
  // By these identifiers a client that trusts several of our servers tells their certificates
  // apart.
  add_extension(*made, NID_subject_key_identifier, "hash");
  add_extension(*made, NID_authority_key_identifier, "keyid:always");
  require(X509_sign(certificate, signer.get(), EVP_sha256()) > 0);
  return to_pem(*made);
}

}  // namespace sparsefeed::server
