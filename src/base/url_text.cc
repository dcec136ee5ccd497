#include "base/url_text.h"

#include <algorithm>
#include <cctype>

namespace sparsefeed {
namespace {

// The letters and digits at the start, in lower case.
std::string scheme_of(std::string_view text) {
  std::string scheme;
  for (const unsigned char letter : text) {
    if (std::isalnum(letter) == 0) break;
    scheme += static_cast<char>(std::tolower(letter));
  }
  return scheme;
}

}  // namespace

bool is_url(std::string_view text) {
  const std::string scheme = scheme_of(text);
  const bool is_known = scheme == "s3" || scheme == "hf" || scheme == "http" || scheme == "https";
  return !scheme.empty() && text.substr(scheme.size()).starts_with(is_known ? ":/" : "://");
}

std::string without_url_secrets(std::string_view text) {
  if (!is_url(text)) return std::string(text);
  const std::string scheme = scheme_of(text);
  const size_t host = std::min(text.size(), text.find_first_not_of('/', scheme.size() + 1));
  const std::string_view start = text.substr(0, host);
  std::string_view rest = text.substr(host);
  // A password may hold any of these marks, as AWS's keys hold slashes.
  const std::string_view first = rest.substr(0, rest.find('/'));
  const size_t colon = first.rfind(':');
  const bool has_password = colon != first.npos && !first.ends_with(']') &&
                            first.find_first_not_of("0123456789", colon + 1) != first.npos;
  const size_t sign = (has_password ? rest : first).rfind('@');
  if (sign != rest.npos) rest.remove_prefix(sign + 1);
  if (scheme != "s3" && scheme != "hf") rest = rest.substr(0, rest.find_first_of("?#"));
  return std::string(start) + std::string(rest);
}

}  // namespace sparsefeed
