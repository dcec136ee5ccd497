#include "remote/aws_signature.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <openssl/hmac.h>

#include <array>
#include <vector>

#include "remote/checksum.h"
#include "remote/url.h"

namespace sparsefeed::remote {
namespace {

std::vector<uint8_t> hmac(const std::vector<uint8_t>& key, std::string_view text) {
  std::vector<uint8_t> code(32);
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const uint8_t*>(text.data()), text.size(), code.data(), nullptr);
  return code;
}

std::string authorization(const AwsSettings& settings, const std::string& request_lines,
                          const std::map<std::string, std::string>& headers) {
  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines += fmt::format("{}:{}\n", name, value);
    names += (names.empty() ? "" : ";") + name;
  }
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}", request_lines, lines, names, sha256_hex(""));
  const std::string& time = headers.at("x-amz-date");
  const std::array<std::string, 4> scope = {time.substr(0, 8), settings.region, "s3",
                                            "aws4_request"};
  const std::string secret = "AWS4" + settings.secret_key;
  std::vector<uint8_t> key(secret.begin(), secret.end());
  for (const std::string& part : scope) key = hmac(key, part);
  const std::string text =
      fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, join_path(scope), sha256_hex(canonical));
  return fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                     settings.key_id, join_path(scope), names, to_hex(hmac(key, text)));
}

}  // namespace

Request S3Request::to_http(const AwsSettings& settings, std::time_t now) const {
  Url url = Url::parse(settings.endpoint.empty()
                           ? fmt::format("https://s3.{}.amazonaws.com{}", settings.region,
                                         settings.region.starts_with("cn-") ? ".cn" : "")
                           : settings.endpoint);
  // A certificate for *.HOST does not cover a bucket with a dot in its name.
  if (settings.has_virtual_hosts &&
      bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == bucket.npos) {
    url.host = bucket + "." + url.host;
  } else {
    url.parts.push_back(bucket);
  }
  if (!key.empty()) url.parts.push_back(key);
  url.encoded_path = "/" + percent_encode(url.path(), "/");
  std::string encoded_query;
  for (const auto& [name, value] : query)
    encoded_query +=
        fmt::format("{}{}={}", encoded_query.empty() ? "" : "&", name, percent_encode(value));

  std::map<std::string, std::string> sent = headers;
  if (!settings.key_id.empty()) {
    sent["host"] = url.host;
    sent["x-amz-content-sha256"] = sha256_hex("");
    sent["x-amz-date"] = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
    if (!settings.session_token.empty()) sent["x-amz-security-token"] = settings.session_token;
    const std::string lines =
        fmt::format("{}\n{}\n{}", is_head ? "HEAD" : "GET", url.encoded_path, encoded_query);
    sent.emplace("authorization", authorization(settings, lines, sent));
  }
  Request request{.url = url.text() + (query.empty() ? "" : "?") + encoded_query,
                  .is_head = is_head,
                  .ca_bundle = settings.ca_bundle};
  for (const auto& [name, value] : sent)
    request.headers.push_back(fmt::format("{}: {}", name, value));
  return request;
}

}  // namespace sparsefeed::remote
