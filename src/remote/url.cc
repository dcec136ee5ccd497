#include "remote/url.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <charconv>

#include "base/error.h"
#include "base/url_text.h"

namespace sparsefeed::remote {
namespace {

using Scheme = Url::Scheme;

constexpr std::array<std::string_view, 4> kSchemes = {"s3", "hf", "http", "https"};
constexpr size_t kLongestUrl = 8192;

// Removes and returns what comes before the next slash.
std::string_view take_part(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find('/'));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || marks.find(static_cast<char>(letter)) != marks.npos;
  });
}

bool is_plain_name(std::string_view name) {
  return is_made_of(name, "._-") && name.front() != '.' && name.find("..") == name.npos;
}

// Servers and proxies differ: some decode twice, take a backslash for a slash, or drop what follows
// a semicolon. So this is true if any of them would see "." or "..".
bool may_climb(std::string path) {
  constexpr int kMostDecodings = 4;
  for (int i = 0; i < kMostDecodings; ++i) path = percent_decode(path);
  if (percent_decode(path) != path) return true;
  std::ranges::replace(path, '\\', '/');
  return std::ranges::any_of(split_path(path), [](std::string part) {
    part.resize(std::min(part.size(), part.find_first_of(std::string_view(";?#\0", 4))));
    std::erase_if(part, [](unsigned char letter) { return letter <= ' '; });
    return part == "." || part == "..";
  });
}

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  Url parse() {
    if (whole_.size() > kLongestUrl)
      fail(ErrorKind::kLimit, "a URL is longer than {} bytes", kLongestUrl);
    if (std::ranges::any_of(whole_, [](unsigned char byte) { return byte < 0x20; }))
      refuse("it holds a control character");
    read_scheme();
    if (url_.is_web()) read_web();
    if (url_.scheme == Scheme::kS3) read_bucket();
    if (url_.scheme == Scheme::kHub) read_repository();
    if (may_climb(std::string(rest_)) || may_climb(url_.revision))
      refuse("a URL cannot have . or .. in its path, in any spelling");
    url_.names_folder = rest_.ends_with('/');
    while (rest_.ends_with('/')) rest_.remove_suffix(1);
    url_.parts = split_path(rest_);
    if (url_.is_web()) {
      for (std::string& part : url_.parts) part = percent_decode(part);
    }
    return url_;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    fail(ErrorKind::kInvalidArgument, "{}: {}", quote(without_url_secrets(whole_)), cause);
  }

 private:
  void read_scheme() {
    const std::string name = boost::to_lower_copy(std::string(rest_.substr(0, rest_.find(':'))));
    const auto* known = std::ranges::find(kSchemes, name);
    if (known == kSchemes.end() || !is_url(whole_))
      refuse("a URL must start with s3://, hf://, http:// or https://");
    url_.scheme = static_cast<Scheme>(known - kSchemes.begin());
    rest_.remove_prefix(name.size() + 2);
    if (rest_.starts_with('/')) rest_.remove_prefix(1);
  }

  void read_bucket() {
    url_.host = take_part(rest_);
    if (!is_plain_name(url_.host)) refuse("write s3://BUCKET/PATH");
  }

  void read_repository() {
    std::string_view type = rest_.substr(0, rest_.find('/'));
    if (type == "datasets" || type == "spaces" || type == "models") {
      take_part(rest_);
    } else {
      type = "models";
    }
    const std::string_view owner = take_part(rest_);
    url_.host = fmt::format("{}/{}", type, owner);
    if (rest_.empty() && is_plain_name(owner)) return;
    const std::string_view name = rest_.substr(0, rest_.find_first_of("@/"));
    if (!is_plain_name(owner) || !is_plain_name(name))
      refuse("write hf://datasets/OWNER/NAME/PATH");
    url_.host += fmt::format("/{}", name);
    rest_.remove_prefix(name.size());
    if (!rest_.starts_with('@')) {
      take_part(rest_);
      return;
    }
    rest_.remove_prefix(1);
    const bool has_slashes = rest_.starts_with("refs/pr/") || rest_.starts_with("refs/convert/");
    url_.revision = percent_decode(take_part(rest_));
    for (int more = has_slashes ? 2 : 0; more > 0; --more)
      url_.revision += fmt::format("/{}", take_part(rest_));
    if (url_.revision.empty()) refuse("a revision must follow the @");
  }

  void read_web() {
    rest_ = rest_.substr(0, rest_.find('#'));
    if (const size_t mark = rest_.find('?'); mark != rest_.npos) {
      url_.query = encoded(rest_.substr(mark));
      rest_ = rest_.substr(0, mark);
    }
    read_host(take_part(rest_));
    url_.encoded_path = "/" + encoded(rest_);
  }

  void read_host(std::string_view host) {
    if (host.find('@') != host.npos) refuse("a URL cannot hold a password; put it in ~/.netrc");
    const unsigned usual_port = url_.scheme == Scheme::kHttp ? 80 : 443;
    unsigned port = usual_port;
    if (const size_t colon = host.rfind(':'); colon != host.npos && !host.ends_with(']')) {
      const char* end = host.data() + host.size();
      const auto [stop, error] = std::from_chars(host.data() + colon + 1, end, port);
      if (error != std::errc() || stop != end || port > UINT16_MAX) refuse("its port is not valid");
      host = host.substr(0, colon);
    }
    const bool is_ipv6 = host.starts_with('[') && host.ends_with(']') &&
                         is_made_of(host.substr(1, host.size() - 2), ":.");
    if (!is_ipv6 && !is_plain_name(host)) refuse("its host is not valid");
    url_.host = boost::to_lower_copy(std::string(host));
    if (port != usual_port) url_.host += fmt::format(":{}", port);
  }

  // What was typed stays wherever a URL may hold it, since a signature may cover the spelling.
  static std::string encoded(std::string_view text) {
    std::string result;
    for (size_t at = 0; at < text.size(); ++at) {
      const bool is_escape = percent_decode(text.substr(at, 3)).size() == 1 && at + 2 < text.size();
      result += is_escape ? "%" : percent_encode(text.substr(at, 1), "/?:@!$&'()*+,;=");
    }
    return result;
  }

  const std::string_view whole_;
  std::string_view rest_;
  Url url_;
};

}  // namespace

Url Url::parse(std::string_view text) {
  Parser parser(text);
  Url url = parser.parse();
  if (url.scheme == Scheme::kHub && std::ranges::count(url.host, '/') < 2)
    parser.refuse("write hf://datasets/OWNER/NAME/PATH");
  return url;
}

Url Url::parse_root(std::string_view text) {
  Parser parser(text);
  Url url = parser.parse();
  if (!url.query.empty()) parser.refuse("a root cannot have a query");
  return url;
}

bool Url::is_within(const Url& root) const {
  return scheme == root.scheme && (host + '/').starts_with(root.host + '/') &&
         (root.revision.empty() || root.revision == (revision.empty() ? "main" : revision)) &&
         std::ranges::mismatch(root.parts, parts).in1 == root.parts.end();
}

Url Url::at(std::vector<std::string> other_parts) const {
  Url other = *this;
  other.parts = std::move(other_parts);
  return other;
}

std::string Url::path() const { return join_path(parts); }

std::string Url::text() const {
  std::string_view place = host;
  if (scheme == Scheme::kHub && place.starts_with("models/")) take_part(place);
  const std::string start = fmt::format("{}://{}", kSchemes.at(static_cast<size_t>(scheme)), place);
  if (is_web()) return start + encoded_path;
  return start + (revision.empty() ? "" : "@" + percent_encode(revision)) +
         (parts.empty() ? "" : "/" + path());
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  std::string result;
  for (const char letter : text) {
    if (is_made_of({&letter, 1}, "-._~") || kept.find(letter) != kept.npos) {
      result += letter;
    } else {
      result += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return result;
}

std::string percent_decode(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    uint8_t byte = 0;
    const bool is_escape =
        text.size() >= 3 && text[0] == '%' &&
        std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    result += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return result;
}

std::vector<std::string> split_path(std::string_view path) {
  std::vector<std::string> parts;
  while (!path.empty()) parts.emplace_back(take_part(path));
  return parts;
}

std::string join_path(std::span<const std::string> parts) {
  return fmt::format("{}", fmt::join(parts, "/"));
}

}  // namespace sparsefeed::remote
