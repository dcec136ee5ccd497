// The folder that `sparsefeed token add` fills.
#pragma once

#include <filesystem>
#include <string>

#include "server/settings/tokens.h"

namespace sparsefeed::server {

inline constexpr const char* kClientTokensName = "client-tokens";
inline constexpr const char* kAdminTokensName = "admin-tokens";
inline constexpr const char* kMetricsTokensName = "metrics-tokens";
inline constexpr const char* kCertificateName = "server.crt";
inline constexpr const char* kKeyName = "server.key";

const char* list_name_of(Role role);

// Whether `token add` made the certificate in the folder of `file`, which the operator has named.
// Throws if another user could have put the files there.
bool is_in_token_folder(const std::filesystem::path& file);

struct AddedToken {
  std::string file_text;  // for the client
  bool is_new = false;    // or else the name had this token already
  bool made_certificate = false;
  bool has_our_certificate = false;  // the certificate is ours, so a server finds it by itself
  bool names_certificate = false;    // false if the folder lacks the root of its chain
};

// Gives the name a token, and makes whatever else the folder lacks. Each file appears whole, and
// processes take turns.
AddedToken add_token(const std::filesystem::path& path, const std::string& name, Role role);

}  // namespace sparsefeed::server
