#include "server/access.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <strings.h>

#include <algorithm>
#include <ctime>
#include <sstream>

#include "server/log.h"
#include "server/settings.h"

namespace sparsefeed::server {
namespace {

// gRPC allows 8 KiB for all of a call's metadata.
constexpr size_t kLongestToken = 4096;

const uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

TokenHash hash_of(std::string_view token) {
  TokenHash hash{};
  SHA256(bytes_of(token), token.size(), hash.data());
  return hash;
}

// Empty if it is not base64.
std::string from_base64(std::string_view text) {
  std::string plain(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<uint8_t*>(plain.data()), bytes_of(text),
                                   static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  plain.resize(std::max(0, size - padding));
  return plain;
}

std::optional<WallTime> parse_time(const std::string& text) {
  for (const char* format : {"%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d"}) {
    std::tm time{};
    const char* end = ::strptime(text.c_str(), format, &time);
    const auto offset = time.tm_gmtoff;
    if (end != nullptr && *end == '\0')
      return WallTime(std::chrono::seconds(::timegm(&time) - offset));
  }
  return std::nullopt;
}

}  // namespace

void Credentials::take_authorization(std::string_view header) {
  const size_t blank = header.find(' ');
  const size_t start = header.find_first_not_of(' ', blank);
  if (start == std::string_view::npos) return;
  const std::string scheme(header.substr(0, blank));
  if (::strcasecmp(scheme.c_str(), "bearer") == 0) {
    token = hash_of(header.substr(start));
  } else if (::strcasecmp(scheme.c_str(), "basic") == 0) {
    const std::string pair = from_base64(header.substr(start));
    if (const size_t colon = pair.find(':'); colon != std::string::npos)
      token = hash_of(pair.substr(colon + 1));
  }
}

Access::Access(const Settings& settings)
    : needs_token_(!settings.client_tokens_file.empty()),
      needs_certificate_(!settings.client_ca_file.empty()),
      clients_(read_tokens(settings.client_tokens_file)),
      admins_(read_tokens(settings.admin_tokens_file)) {}

// No error may quote a line, which could be a token.
Access::Tokens Access::read_tokens(const std::filesystem::path& file) {
  Tokens tokens;
  if (file.empty()) return tokens;
  std::istringstream lines(config::read_text(file));
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::string token;
    std::string until;
    std::string rest;
    std::istringstream(line) >> token >> until >> rest;
    if (token.empty() || token.starts_with('#')) continue;
    const auto refuse = [&](std::string_view problem) {
      fail(ErrorKind::kInvalidArgument, "{}:{}: {}", file.string(), number, problem);
    };
    if (token.size() > kLongestToken ||
        !std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
      refuse(fmt::format("a token must be at most {} printable ASCII characters", kLongestToken));
    }
    const bool expires = !until.empty() && !until.starts_with('#');
    const std::optional<WallTime> expiry = expires ? parse_time(until) : WallTime::max();
    if (!expiry || (expires && !rest.empty() && !rest.starts_with('#')))
      refuse("only an expiry such as 2030-01-31T12:00:00Z, and a # comment, may follow a token");
    if (!tokens.emplace(hash_of(token), *expiry).second) refuse("an earlier line has this token");
  }
  // No error, or the last token could not be revoked.
  if (tokens.empty()) log::warn("{}: it holds no token, so it admits nobody", file.string());
  return tokens;
}

std::optional<Refusal> Access::check(const Credentials& credentials, Role role) const {
  if (is_open() && role == Role::kClient) return std::nullopt;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  if (needs_certificate_) {
    if (!credentials.certificate_expiry) return Refusal{"the server needs a client certificate"};
    if (*credentials.certificate_expiry < now) return Refusal{"the client certificate has expired"};
  }
  const auto expiry_in = [&](const Tokens& tokens) {
    const auto found = credentials.token ? tokens.find(*credentials.token) : tokens.end();
    return found == tokens.end() ? WallTime::min() : found->second;
  };
  const WallTime as_admin = expiry_in(admins_);
  const WallTime as_anyone = std::max(as_admin, expiry_in(clients_));
  if (needs_token_ && as_anyone <= now) {
    if (!credentials.token)
      return Refusal{"the server needs a token; name its file in SPARSEFEED_TOKEN_FILE"};
    return Refusal{as_anyone == WallTime::min() ? "the server does not know this token"
                                                : "the token has expired"};
  }
  if (role == Role::kAdmin && as_admin <= now) {
    return Refusal{admins_.empty() ? "changing the server needs an admin token, and it has none; "
                                     "start it with --admin-tokens-file"
                   : as_admin == WallTime::min() ? "changing the server needs an admin token"
                                                 : "the admin token has expired",
                   true};
  }
  return std::nullopt;
}

}  // namespace sparsefeed::server
