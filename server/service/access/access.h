// Who may use the server, over gRPC and HTTP alike.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/settings/tokens.h"

namespace sparsefeed::server {

struct Settings;

// Whether a connection was made by the user who runs the server.
enum class PeerUser { kUnknown, kAnother, kOwn };

// What a caller has shown to identify itself.
struct Credentials {
  // Reads the token from an Authorization header: "Bearer TOKEN", or Basic with the token as the
  // password.
  void take_authorization(std::string_view header);

  std::optional<TokenHash> token;
  std::optional<WallTime> certificate_expiry;  // of a certificate that TLS has verified
  std::string certificate_name;
  PeerUser user = PeerUser::kUnknown;
};

struct Refusal {
  std::string reason;
  bool forbidden = false;  // the caller is known, but lacks the role
};

// Decides who gets in, by the settings and token lists of one moment. Immutable, so thread-safe.
class Access {
 public:
  // Reads the token files. A line or a file that is wrong admits nobody, and goes into `faults`.
  Access(const Settings& settings, std::vector<std::string>& faults);

  bool needs_token() const { return needs_token_; }
  // Whether the server asks for no credentials, and lets in only its own user.
  bool goes_by_user() const { return !needs_token_ && !needs_certificate_ && !insecure_; }

  // None if the caller may go ahead.
  std::optional<Refusal> check(const Credentials& credentials, Role role) const;

  // The name of a caller who has been let in, for the status and for fair shares. Failing a token
  // or a certificate, it is the server's own user, or with --insecure the host of `peer`.
  std::string user_of(const Credentials& credentials, std::string_view peer) const;

 private:
  struct Holder {
    WallTime expiry = WallTime::min();
    std::string name;
  };

  using Tokens = std::map<TokenHash, Holder>;

  static const Holder& holder_in(const Tokens& tokens, const Credentials& credentials);
  static Tokens read_tokens(const std::filesystem::path& file, std::vector<std::string>& faults);

  bool needs_token_;
  bool needs_certificate_;
  bool insecure_;
  Tokens clients_;
  Tokens admins_;
  Tokens scrapers_;
};

}  // namespace sparsefeed::server
