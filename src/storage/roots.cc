#include "storage/roots.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <system_error>

#include "base/error.h"
#include "base/io_watch.h"

namespace sparsefeed {
namespace {

namespace fs = std::filesystem;

bool has_wildcard(const std::string& text) {
  return text.find_first_of("*?[") != std::string::npos;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

// Without "." and ".." and with no slash at the end.
fs::path normalized(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

// Where a path that cannot be resolved is heading, through broken links too. Going by this, a link
// out of the roots gives one answer, whatever is or is not behind it.
fs::path destination(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks; ++links) {
    while (!fs::exists(fs::symlink_status(path, error))) path = path.parent_path();
    if (fs::path real = fs::canonical(path, error); !error) return real;
    const fs::path folder = fs::canonical(path.parent_path(), error);
    const fs::path target = fs::read_symlink(path, error);
    if (error || folder.empty()) break;
    path = folder / target;
  }
  return normalized(path);
}

std::vector<FileLocation> to_list(const std::map<std::string, fs::path>& paths_by_name) {
  std::vector<FileLocation> files;
  files.reserve(paths_by_name.size());
  for (const auto& [name, path] : paths_by_name) files.push_back({name, path});
  return files;
}

void check_pattern(const std::string& pattern) {
  if (pattern.empty()) fail(ErrorKind::kInvalidArgument, "a file name is empty");
  if (pattern.size() > Roots::kMaxPatternBytes) {
    fail(ErrorKind::kLimit, "the path {} is longer than {} bytes", quote(pattern),
         Roots::kMaxPatternBytes);
  }
  if (std::ranges::any_of(pattern, [](unsigned char byte) { return byte < 0x20; })) {
    fail(ErrorKind::kInvalidArgument, "the path {} holds a control character", quote(pattern));
  }
}

}  // namespace

// Matches one pattern under one root. It checks each folder before it looks inside, so that not
// even an error tells a client what is outside the roots.
class Roots::Search {
 public:
  Search(const Roots& roots, fs::path base) : roots_(roots), base_(std::move(base)) {}

  std::vector<FileLocation> run(const fs::path& pattern, bool wildcards) {
    // A file may really be called "[old].binpack".
    if (const fs::path real = real_path(pattern); exists(real)) {
      if (is_secret(pattern, real)) {
        fail(ErrorKind::kForbidden,
             "{}: it holds tokens, a key or the server's settings, which are never served",
             pattern.string());
      }
      return {{pattern.string(), real}};
    }
    if (!wildcards) return {};

    const std::vector<fs::path> parts(pattern.begin(), pattern.end());
    descend({}, parts);
    return to_list(found_);
  }

 private:
  fs::path real_path(const fs::path& name) const {
    const std::string text = name.string();
    const IoWatch::Scope watched(text);
    return roots_.confine(normalized(base_ / name), text);
  }

  bool is_secret(const fs::path& name, const fs::path& real) const {
    const std::string text = name.string();
    const IoWatch::Scope watched(text);
    return roots_.secrets_ && roots_.secrets_->contains(real);
  }

  static bool exists(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
  }

  void descend(fs::path name, std::span<const fs::path> parts) {
    for (; !parts.empty() && !has_wildcard(parts[0].string()); parts = parts.subspan(1)) {
      name /= parts[0];
    }
    // Several ** in one pattern reach the same folder in many ways.
    if (!visited_.emplace(name.string(), parts.size()).second) return;
    const fs::path real = real_path(name);
    std::error_code error;
    const bool is_folder = fs::is_directory(real, error);
    if (parts.empty()) {
      if (!is_folder && exists(real) && !is_secret(name, real)) add(name, real);
    } else if (is_folder) {
      match_entries(name, real, parts);
    }
  }

  void match_entries(const fs::path& name, const fs::path& real, std::span<const fs::path> parts) {
    const bool any_depth = parts[0] == "**";
    const bool last = parts.size() == 1;
    if (any_depth && !last) descend(name, parts.subspan(1));
    std::error_code error;
    for (fs::directory_iterator entry(real, error), end; !error && entry != end;
         entry.increment(error)) {
      const fs::path leaf = entry->path().filename();
      if (::fnmatch(parts[0].c_str(), leaf.c_str(), FNM_PERIOD) != 0) continue;
      // As in a shell, ** does not follow links to folders, which could loop.
      std::error_code ignored;
      if (any_depth && !entry->is_symlink(ignored) && entry->is_directory(ignored)) {
        descend(name / leaf, parts);
      } else if (!any_depth || last) {
        descend(name / leaf, parts.subspan(1));
      }
    }
    if (error) fail_errno(error.value(), name.empty() ? "." : name.string(), "cannot list");
  }

  void add(const fs::path& name, const fs::path& real) {
    found_.emplace(name.string(), real);
    if (found_.size() > kMaxFiles) {
      fail(ErrorKind::kLimit, "a pattern matches more than {} files", kMaxFiles);
    }
  }

  const Roots& roots_;
  fs::path base_;
  std::map<std::string, fs::path> found_;
  std::set<std::pair<std::string, size_t>> visited_;
};

Roots::Roots(const std::vector<fs::path>& folders, Symlinks symlinks,
             std::shared_ptr<Secrets> secrets)
    : symlinks_(symlinks), secrets_(std::move(secrets)) {
  for (const fs::path& folder : folders) {
    std::error_code error;
    real_.push_back(fs::canonical(folder, error));
    if (error) fail_errno(error.value(), folder.string(), "cannot use it as a root");
    if (!fs::is_directory(real_.back(), error)) {
      fail(ErrorKind::kInvalidArgument, "{}: a root must be a folder", folder.string());
    }
    // After a symlink, .. leads elsewhere than it seems to, and that place is no root.
    const fs::path seeming = normalized(fs::absolute(folder));
    as_given_.push_back(fs::canonical(seeming, error) == real_.back() ? seeming : real_.back());
  }
}

FileLocation Roots::find(const std::string& path) const { return search(path, false).front(); }

std::vector<FileLocation> Roots::expand(const std::vector<std::string>& patterns) const {
  std::vector<FileLocation> files;
  expand(patterns,
         [&](FileLocation file, size_t /*pattern*/) { files.push_back(std::move(file)); });
  return files;
}

void Roots::expand(const std::vector<std::string>& patterns,
                   const std::function<void(FileLocation, size_t)>& take) const {
  if (patterns.empty()) fail(ErrorKind::kInvalidArgument, "no files were named");
  size_t count = 0;
  for (size_t pattern = 0; pattern < patterns.size(); ++pattern) {
    for (FileLocation& file : search(patterns[pattern], true)) {
      if (++count > kMaxFiles)
        fail(ErrorKind::kLimit, "the patterns name more than {} files", kMaxFiles);
      take(std::move(file), pattern);
    }
  }
}

std::vector<FileLocation> Roots::search(const std::string& pattern, bool wildcards) const {
  check_pattern(pattern);
  const IoWatch::Scope watched(pattern);
  if (secrets_) secrets_->refresh();
  std::map<std::string, fs::path> found;
  for (const fs::path& root : real_) {
    for (const FileLocation& file : Search(*this, root).run(normalized(pattern), wildcards))
      found.emplace(file.name, file.path);
    if (!found.empty() && !(wildcards && has_wildcard(pattern))) break;
  }
  if (!found.empty()) {
    std::vector<FileLocation> files = to_list(found);
    for (FileLocation& file : files) file.is_confined = symlinks_ == Symlinks::kConfined;
    return files;
  }
  std::string folders;
  for (const fs::path& root : as_given_) folders += (folders.empty() ? "" : ", ") + root.string();
  fail(ErrorKind::kNotFound, "{}: {} in the server's roots ({})", pattern,
       wildcards && has_wildcard(pattern) ? "no file matches" : "no such file", folders);
}

bool Roots::contains(const fs::path& path) const {
  const auto holds_path = [&](const fs::path& root) { return is_within(path, root); };
  return std::ranges::any_of(real_, holds_path) || std::ranges::any_of(as_given_, holds_path);
}

fs::path Roots::confine(const fs::path& path, const std::string& name) const {
  if (!contains(path)) {
    fail(ErrorKind::kForbidden, "{}: outside the server's roots; add its folder with --root", name);
  }
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  const bool resolved = !error;
  if (!resolved) real = fs::weakly_canonical(path, error);
  if (symlinks_ == Symlinks::kConfined && !contains(resolved ? real : destination(path))) {
    fail(ErrorKind::kForbidden,
         "{}: a symlink leads outside the server's roots; add its target's folder with --root",
         name);
  }
  if (error) fail_errno(error.value(), name, "cannot follow the path");
  return real;
}

}  // namespace sparsefeed
