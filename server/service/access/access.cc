#include "server/service/access/access.h"

#include <openssl/evp.h>
#include <strings.h>

#include <algorithm>

#include "config/text_file.h"
#include "server/base/log.h"
#include "server/settings/settings.h"

namespace sparsefeed::server {
namespace {

// Empty if the text is not base64.
std::string from_base64(std::string_view text) {
  std::string plain(text.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<uint8_t*>(plain.data()),
                      reinterpret_cast<const uint8_t*>(text.data()), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  plain.resize(std::max(0, size - padding));
  return plain;
}

Refusal refusal_of(PeerUser user) {
  return {fmt::format(
      "the server lets in only the user who runs it, and {}; give it tokens with `sparsefeed token "
      "add`, or start it with --insecure to let in anyone",
      user == PeerUser::kAnother ? "this connection is another user's"
                                 : "cannot tell whose connection this is")};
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

Access::Access(const Settings& settings, std::vector<std::string>& faults)
    : needs_token_(!settings.client_tokens_file.empty()),
      needs_certificate_(!settings.client_ca_file.empty()),
      insecure_(settings.insecure),
      clients_(read_tokens(settings.client_tokens_file, faults)),
      admins_(read_tokens(settings.admin_tokens_file, faults)) {}

Access::Tokens Access::read_tokens(const std::filesystem::path& file,
                                   std::vector<std::string>& faults) {
  Tokens tokens;
  if (file.empty()) return tokens;
  try {
    for (const ListedToken& listed : parse_tokens(config::read_text(file), file, faults))
      tokens.emplace(hash_of(listed.token), listed.expiry);
  } catch (const Error& error) {
    faults.emplace_back(error.what());
  }
  // An empty list is no fault, or else the last token could not be revoked.
  if (tokens.empty()) log::warn("{}: it holds no token, so it admits nobody", file.string());
  return tokens;
}

std::optional<Refusal> Access::check(const Credentials& credentials, Role role) const {
  const WallTime now = wall_time();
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
  if (goes_by_user() && credentials.user != PeerUser::kOwn && as_admin <= now)
    return refusal_of(credentials.user);
  if (role == Role::kAdmin && as_admin <= now) {
    return Refusal{admins_.empty() ? "changing the server needs an admin token, and it has none; "
                                     "make one with `sparsefeed token add --admin`"
                   : as_admin == WallTime::min() ? "changing the server needs an admin token"
                                                 : "the admin token has expired",
                   true};
  }
  return std::nullopt;
}

}  // namespace sparsefeed::server
