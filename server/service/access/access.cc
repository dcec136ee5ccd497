#include "server/service/access/access.h"

#include <openssl/evp.h>
#include <strings.h>

#include <algorithm>

#include "config/text_file.h"
#include "server/base/host.h"
#include "server/base/log.h"
#include "server/base/text.h"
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

// A comment that holds a token, such as the one that was replaced, must not be shown.
std::string name_of(const ListedToken& listed, const std::filesystem::path& file) {
  const bool is_named = !listed.name.empty() && listed.name.find(kTokenPrefix) == std::string::npos;
  return short_name(is_named ? listed.name
                             : fmt::format("{}:{}", file.filename().string(), listed.line));
}

// gRPC gives a peer as "ipv4:10.0.3.7:41822" or "unix:".
std::string host_of(std::string_view peer) {
  const size_t first = peer.find(':');
  const size_t last = peer.rfind(':');
  return peer.starts_with("ipv") && first < last
             ? std::string(peer.substr(first + 1, last - first - 1))
             : "localhost";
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
      admins_(read_tokens(settings.admin_tokens_file, faults)),
      scrapers_(read_tokens(settings.metrics_tokens_file, faults)) {}

Access::Tokens Access::read_tokens(const std::filesystem::path& file,
                                   std::vector<std::string>& faults) {
  Tokens tokens;
  if (file.empty()) return tokens;
  try {
    for (const ListedToken& listed : parse_tokens(config::read_text(file), file, faults))
      tokens.emplace(hash_of(listed.token), Holder{listed.expiry, name_of(listed, file)});
  } catch (const Error& error) {
    faults.emplace_back(error.what());
  }
  // An empty list is no fault, or else the last token could not be revoked.
  if (tokens.empty()) log::warn("{}: it holds no token, so it admits nobody", file.string());
  return tokens;
}

const Access::Holder& Access::holder_in(const Tokens& tokens, const Credentials& credentials) {
  static const Holder nobody;
  const auto found = credentials.token ? tokens.find(*credentials.token) : tokens.end();
  return found == tokens.end() ? nobody : found->second;
}

std::string Access::user_of(const Credentials& credentials, std::string_view peer) const {
  for (const Tokens* tokens : {&clients_, &admins_, &scrapers_}) {
    if (const Holder& holder = holder_in(*tokens, credentials); !holder.name.empty())
      return holder.name;
  }
  if (needs_certificate_ && !credentials.certificate_name.empty())
    return short_name(credentials.certificate_name);
  return goes_by_user() && credentials.user == PeerUser::kOwn ? own_user_name() : host_of(peer);
}

std::optional<Refusal> Access::check(const Credentials& credentials, Role role) const {
  const WallTime now = wall_time();
  if (needs_certificate_) {
    if (!credentials.certificate_expiry) return Refusal{"the server needs a client certificate"};
    if (*credentials.certificate_expiry < now) return Refusal{"the client certificate has expired"};
  }
  const WallTime as_admin = holder_in(admins_, credentials).expiry;
  const WallTime as_client = std::max(as_admin, holder_in(clients_, credentials).expiry);
  const WallTime as_anyone = std::max(as_client, holder_in(scrapers_, credentials).expiry);
  if (role == Role::kMetrics && as_anyone > now) return std::nullopt;
  if (needs_token_ && as_client <= now) {
    if (as_anyone > now) return Refusal{"this token reads nothing but /metrics", true};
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
