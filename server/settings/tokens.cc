#include "server/settings/tokens.h"

#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <optional>
#include <sstream>

#include "base/error.h"

namespace sparsefeed::server {
namespace {

// gRPC allows 8 KiB for all of a call's metadata.
constexpr size_t kLongestToken = 4096;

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

std::string trimmed(const std::string& text) {
  constexpr const char* kBlanks = " \t\r";
  const size_t start = text.find_first_not_of(kBlanks);
  if (start == std::string::npos) return "";
  return text.substr(start, text.find_last_not_of(kBlanks) + 1 - start);
}

// The line starts with a token.
ListedToken parse_line(const std::string& line) {
  ListedToken listed{.expiry = WallTime::max()};
  std::istringstream words(line);
  std::string rest;
  words >> listed.token;
  std::getline(words, rest, '#');
  if (listed.token.size() > kLongestToken || !std::ranges::all_of(listed.token, [](char letter) {
        return letter > ' ' && letter <= '~';
      })) {
    fail(ErrorKind::kInvalidArgument, "a token must be at most {} printable ASCII characters",
         kLongestToken);
  }
  if (const std::string until = trimmed(rest); !until.empty()) {
    const std::optional<WallTime> expiry = parse_time(until);
    if (!expiry) {
      fail(ErrorKind::kInvalidArgument,
           "only an expiry such as 2030-01-31T12:00:00Z, and a # comment, may follow a token");
    }
    listed.expiry = *expiry;
  }
  if (std::getline(words, rest)) listed.name = trimmed(rest);
  return listed;
}

}  // namespace

TokenHash hash_of(std::string_view token) {
  TokenHash hash{};
  SHA256(reinterpret_cast<const uint8_t*>(token.data()), token.size(), hash.data());
  return hash;
}

std::string make_token() {
  std::array<uint8_t, 32> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1)
    fail(ErrorKind::kIo, "the system gives no random numbers");
  std::string token(kTokenPrefix);
  for (const uint8_t byte : bytes) token += fmt::format("{:02x}", byte);
  return token;
}

std::vector<ListedToken> parse_tokens(const std::string& text, const std::filesystem::path& file,
                                      std::vector<std::string>& faults) {
  std::vector<ListedToken> tokens;
  std::map<std::string, size_t> places;
  std::istringstream lines(text);
  int number = 0;
  // A client's file may have been pasted in, and the lines of its certificate are public.
  bool in_certificate = false;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    line = trimmed(line);
    if (in_certificate || line.find("-----BEGIN ") != std::string::npos) {
      in_certificate = line.find("-----END ") == std::string::npos;
      continue;
    }
    if (line.empty() || line.starts_with('#')) continue;
    try {
      ListedToken listed = parse_line(line);
      listed.line = number;
      if (const auto [place, is_new] = places.emplace(listed.token, tokens.size()); !is_new) {
        tokens[place->second].expiry = std::min(tokens[place->second].expiry, listed.expiry);
        fail(ErrorKind::kInvalidArgument, "an earlier line has this token");
      }
      tokens.push_back(std::move(listed));
    } catch (const Error& error) {
      faults.push_back(fmt::format("{}:{}: {}", file.string(), number, error.what()));
    }
  }
  return tokens;
}

}  // namespace sparsefeed::server
