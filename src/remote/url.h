#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sparsefeed::remote {

// A remote file, folder or pattern. All spellings of one place parse to equal fields, and a
// spelling that a server could take for another place is refused.
struct Url {
  enum class Scheme : uint8_t { kS3, kHub, kHttp, kHttps };

  // Throws with the cause. No message repeats a password or a query.
  static Url parse(std::string_view text);

  // The same for a root, which may also be all of an owner's repositories on the Hub.
  static Url parse_root(std::string_view text);

  bool is_web() const { return scheme == Scheme::kHttp || scheme == Scheme::kHttps; }

  // Whether it is `root` or lies in it. A root that names a revision holds only that one.
  bool is_within(const Url& root) const;

  // Another place in the same bucket or repository.
  Url at(std::vector<std::string> other_parts) const;

  std::string path() const;
  // As a user would type it, but without the query, which may hold a signature.
  std::string text() const;

  bool operator==(const Url&) const = default;

  Scheme scheme = Scheme::kHttps;
  // A bucket, HOST[:PORT], or on the Hub "datasets/OWNER/NAME" or the like.
  std::string host;
  std::string revision;            // on the Hub; empty for the default
  std::vector<std::string> parts;  // of the path, with no escapes
  bool names_folder = false;       // it ends with a slash
  // These two are for the web, and as they are sent.
  std::string encoded_path;
  std::string query;  // with its "?"
};

// Escapes all but letters, digits and "-._~", and those in `kept`.
std::string percent_encode(std::string_view text, std::string_view kept = "");
// A % that starts no escape stands for itself.
std::string percent_decode(std::string_view text);

std::vector<std::string> split_path(std::string_view path);
std::string join_path(std::span<const std::string> parts);

}  // namespace sparsefeed::remote
