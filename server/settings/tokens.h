// The server's lists of tokens. docs/security.md has the format.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sparsefeed::server {

using WallTime = std::chrono::sys_seconds;

inline WallTime wall_time() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

// Each may do what those before it may: read the metrics, read data, change the server.
enum class Role : uint8_t { kMetrics, kClient, kAdmin };

// Tokens are held and compared as hashes, so that neither a log nor timing can give one away.
using TokenHash = std::array<uint8_t, 32>;

TokenHash hash_of(std::string_view token);

// The start of every token that we make, by which a file that holds one is known for a secret.
inline constexpr std::string_view kTokenPrefix = "sparsefeed_token_";

std::string make_token();

struct ListedToken {
  std::string token;
  WallTime expiry;
  std::string name;  // the comment after the token
  int line = 0;
};

// Leaves out each line that is wrong, and adds to `faults` why. No fault quotes the text.
std::vector<ListedToken> parse_tokens(const std::string& text, const std::filesystem::path& file,
                                      std::vector<std::string>& faults);

}  // namespace sparsefeed::server
