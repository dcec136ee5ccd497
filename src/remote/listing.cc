#include "remote/listing.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

namespace sparsefeed::remote {
namespace {

using Json = nlohmann::json;
using Match = Storage::Match;
using Parts = std::span<const std::string>;

bool has_wildcard(const std::string& part) { return part.find_first_of("*?[") != part.npos; }

// It follows every way through the pattern at once, so several ** cost no more than one.
bool matches(Parts pattern, Parts path) {
  std::vector<bool> is_reached(pattern.size() + 1);
  is_reached[0] = true;
  for (const std::string& part : path) {
    std::vector<bool> next(is_reached.size());
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (!is_reached[i]) continue;
      const bool is_any_depth = pattern[i] == "**";
      if (is_any_depth && i + 1 < pattern.size()) is_reached[i + 1] = true;
      const bool fits = has_wildcard(pattern[i])
                            ? ::fnmatch(pattern[i].c_str(), part.c_str(), FNM_PERIOD) == 0
                            : pattern[i] == part;
      if (fits) next[i + 1] = true;
      if (fits && is_any_depth) next[i] = true;
    }
    is_reached = std::move(next);
  }
  return is_reached.back();
}

// A name that could not be typed as a URL must not come by a listing either.
void require_safe_name(const Url& url) {
  if (Url::parse(url.text()).parts != url.parts)
    fail(ErrorKind::kInvalidArgument, "{} cannot be a file's name", quote(url.path()));
}

std::vector<RemoteFile> files_matching(Service& service, const Url& pattern,
                                       Connection& connection) {
  const auto wild = std::ranges::find_if(pattern.parts, has_wildcard);
  const bool is_deep = *wild == "**" || wild + 1 != pattern.parts.end();
  std::map<std::string, RemoteFile> found;
  std::optional<RemoteFile> literal;  // a file may really be called "[old].binpack"
  const auto visit = [&](RemoteFile file) {
    if (file.url.parts == pattern.parts) literal = file;
    if (!matches(pattern.parts, file.url.parts)) return;
    require_safe_name(file.url);
    std::string name = file.url.path();
    found.emplace(std::move(name), std::move(file));
    if (found.size() > Storage::kMaxFiles)
      fail(ErrorKind::kLimit, "the pattern matches more than {} files", Storage::kMaxFiles);
  };
  service.list(pattern.at({pattern.parts.begin(), wild}),
               wild->substr(0, wild->find_first_of("*?[\\")), is_deep, connection, visit);
  if (literal) return {*literal};
  std::vector<RemoteFile> files;
  files.reserve(found.size());
  for (auto& [name, file] : found) files.push_back(std::move(file));
  return files;
}

Listing file_or_folder(Service& service, const Url& url, bool may_be_folder,
                       Connection& connection) {
  std::optional<RemoteFile> file;
  std::exception_ptr refusal;
  try {
    if (url.is_web() || !(url.parts.empty() || url.names_folder))
      file = connection.persist([&] { return service.look_up(url, connection); });
    // Some tools mark a bucket's folder with an empty object of its name.
    if (file && (file->size > 0 || !may_be_folder)) return {{*file}};
  } catch (const Error& error) {
    // A bucket's policy may allow all that is in a folder, and not the folder's own name.
    if (!may_be_folder || error.kind() != ErrorKind::kForbidden) throw;
    refusal = std::current_exception();
  }
  Url inside = url;
  inside.parts.emplace_back("**");
  Listing listing{.is_folder = true};
  try {
    if (may_be_folder) listing.files = files_matching(service, inside, connection);
  } catch (const Error& error) {
    if (!file || error.kind() != ErrorKind::kForbidden) throw;
  }
  if (!listing.files.empty()) return listing;
  if (file) return {{*file}};
  if (refusal) std::rethrow_exception(refusal);
  const bool wants_listing = url.is_web() && url.path().find('*') != std::string::npos;
  fail(ErrorKind::kNotFound, "no such file{}",
       wants_listing ? "; a web server has no listing, so name its files one by one" : "");
}

}  // namespace

Listing Listing::ask(Service& service, const Url& pattern, Match match, Connection& connection) {
  if (!is_glob(pattern, match))
    return file_or_folder(service, pattern, match == Match::kGlobOrFolder && !pattern.is_web(),
                          connection);
  Listing listing{files_matching(service, pattern, connection)};
  if (listing.files.empty()) fail(ErrorKind::kNotFound, "no file matches");
  return listing;
}

// JSON holds only UTF-8, which a name need not be.
std::string Listing::to_json() const {
  Json list = Json::array();
  for (const RemoteFile& file : files) {
    list.push_back({percent_encode(file.url.path(), "/"), file.size, percent_encode(file.version),
                    percent_encode(file.commit)});
  }
  return Json{{"is_folder", is_folder}, {"files", std::move(list)}}.dump();
}

std::optional<Listing> Listing::from_json(const std::string& text, const Url& pattern) {
  try {
    const Json json = Json::parse(text);
    Listing listing{.is_folder = json.at("is_folder").get<bool>()};
    for (const Json& file : json.at("files")) {
      const auto field = [&](size_t i) { return percent_decode(file.at(i).get<std::string>()); };
      listing.files.push_back({pattern.is_web() ? pattern : pattern.at(split_path(field(0))),
                               file.at(1).get<uint64_t>(), field(2), field(3)});
    }
    return listing;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

bool is_glob(const Url& pattern, Match match) {
  return match != Match::kExact && !pattern.is_web() &&
         std::ranges::any_of(pattern.parts, has_wildcard);
}

}  // namespace sparsefeed::remote
