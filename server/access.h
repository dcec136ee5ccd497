// Who may use the server, over gRPC and HTTP alike.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace sparsefeed::server {

struct Settings;

using WallTime = std::chrono::sys_seconds;

// Tokens are held and compared as hashes, so that neither a log nor timing can give one away.
using TokenHash = std::array<uint8_t, 32>;

// What a caller has shown.
struct Credentials {
  // From the header's value: "Bearer TOKEN", or Basic with the token as the password.
  void take_authorization(std::string_view header);

  std::optional<TokenHash> token;
  std::optional<WallTime> certificate_expiry;  // of a certificate that TLS has verified
};

enum class Role { kClient, kAdmin };

struct Refusal {
  std::string reason;
  bool forbidden = false;  // the caller is known, and may not do that
};

// Immutable, so thread-safe.
class Access {
 public:
  // Reads the token files.
  explicit Access(const Settings& settings);

  bool needs_token() const { return needs_token_; }
  bool is_open() const { return !needs_token_ && !needs_certificate_; }

  // None if the caller may go ahead.
  std::optional<Refusal> check(const Credentials& credentials, Role role) const;

 private:
  using Tokens = std::map<TokenHash, WallTime>;  // to when they expire

  static Tokens read_tokens(const std::filesystem::path& file);

  bool needs_token_;
  bool needs_certificate_;
  Tokens clients_;
  Tokens admins_;
};

}  // namespace sparsefeed::server
