#include "storage/roots.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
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

// Matches one pattern under each root, depth first. It checks each folder before it looks inside,
// so that not even an error tells a client what is outside the roots.
class Roots::FolderSearch final : public Storage::Search {
 public:
  FolderSearch(const Roots& roots, const std::string& pattern, Match match)
      : roots_(roots),
        pattern_(pattern),
        normal_(normalized(pattern)),
        parts_(normal_.begin(), normal_.end()),
        is_glob_(match != Match::kExact && has_wildcard(pattern)),
        takes_folder_(match == Match::kGlobOrFolder) {}

  WorkState advance() override {
    const IoWatch::Scope watched(pattern_);
    if (!folders_.empty()) {
      match_next_entry();
    } else if (next_root_ < roots_.real_.size() && (is_glob_ || found_.empty())) {
      enter_next_root();
    } else {
      return WorkState::kDone;
    }
    return WorkState::kUnfinished;
  }

  size_t count() const override { return found_.size(); }
  bool is_folder() const override { return is_folder_; }

  std::vector<FileLocation> files() const override {
    if (found_.empty()) fail_not_found();
    std::vector<FileLocation> files;
    files.reserve(found_.size());
    for (const auto& [name, path] : found_)
      files.push_back({name, path, roots_.symlinks_ == Symlinks::kConfined});
    return files;
  }

 private:
  using Parts = std::span<const fs::path>;

  // A folder whose entries are being matched against the first of `parts`.
  struct Folder {
    fs::path name;
    fs::path real;
    Parts parts;
    fs::directory_iterator next;
  };

  void enter_next_root() {
    if (next_root_ == 0 && roots_.secrets_) roots_.secrets_->refresh();
    root_ = roots_.real_[next_root_++];
    visited_.clear();
    // A file may really be called "[old].binpack".
    if (const fs::path real = real_path(normal_); exists(real)) {
      if (is_secret(normal_, real)) {
        fail(ErrorKind::kForbidden,
             "{}: it holds tokens, a key, the server's settings or its disk cache, which are never "
             "served",
             normal_.string());
      }
      std::error_code ignored;
      if (!takes_folder_ || !fs::is_directory(real, ignored)) return add(normal_, real);
      static const std::array<fs::path, 1> any_depth = {"**"};
      is_folder_ = true;
      descend(normal_ == "." ? fs::path() : normal_, any_depth);
    } else if (is_glob_) {
      descend({}, parts_);
    }
  }

  fs::path real_path(const fs::path& name) const {
    const std::string text = name.string();
    const IoWatch::Scope watched(text);
    return roots_.confine(normalized(root_ / name), text);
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

  static void check_listed(const fs::path& name, const std::error_code& error) {
    if (error) fail_errno(error.value(), name.empty() ? "." : name.string(), "cannot list");
  }

  void descend(fs::path name, Parts parts) {
    for (; !parts.empty() && !has_wildcard(parts[0].string()); parts = parts.subspan(1)) {
      name /= parts[0];
    }
    // Several ** in one pattern reach the same folder in many ways.
    if (!parts.empty() && !visited_.emplace(name.string(), parts.size()).second) return;
    const fs::path real = real_path(name);
    std::error_code error;
    const bool is_folder = fs::is_directory(real, error);
    if (parts.empty()) {
      if (!is_folder && exists(real) && !is_secret(name, real)) add(name, real);
    } else if (is_folder) {
      folders_.push_back({name, real, parts, fs::directory_iterator(real, error)});
      check_listed(name, error);
      if (parts[0] == "**" && parts.size() > 1) descend(name, parts.subspan(1));
    }
  }

  void match_next_entry() {
    Folder& folder = folders_.back();
    if (folder.next == fs::directory_iterator()) return folders_.pop_back();
    const fs::directory_entry entry = *folder.next;
    std::error_code error;
    folder.next.increment(error);
    check_listed(folder.name, error);

    const Parts parts = folder.parts;
    const fs::path leaf = entry.path().filename();
    if (::fnmatch(parts[0].c_str(), leaf.c_str(), FNM_PERIOD) != 0) return;
    // A plain file in a resolved folder needs no resolving, which would be most of a long listing.
    if (parts.size() == 1 && !entry.is_symlink(error) && entry.is_regular_file(error)) {
      const fs::path name = folder.name / leaf;
      if (const fs::path real = folder.real / leaf; !is_secret(name, real)) add(name, real);
      return;
    }
    // As in a shell, ** does not follow links to folders, which could loop.
    const bool any_depth = parts[0] == "**";
    if (any_depth && !entry.is_symlink(error) && entry.is_directory(error)) {
      descend(folder.name / leaf, parts);
    } else if (!any_depth || parts.size() == 1) {
      descend(folder.name / leaf, parts.subspan(1));
    }
  }

  void add(const fs::path& name, const fs::path& real) {
    found_.emplace(name.string(), real);
    if (found_.size() > kMaxFiles) {
      fail(ErrorKind::kLimit, "a pattern matches more than {} files", kMaxFiles);
    }
  }

  [[noreturn]] void fail_not_found() const {
    if (roots_.real_.empty()) {
      fail(ErrorKind::kNotFound, "{}: the server's roots are all URLs; spell the file's URL out",
           pattern_);
    }
    std::string folders;
    for (const fs::path& root : roots_.as_given_)
      folders += (folders.empty() ? "" : ", ") + root.string();
    fail(ErrorKind::kNotFound, "{}: {} in the server's roots ({})", pattern_,
         is_folder_ ? "the folder has no files"
         : is_glob_ ? "no file matches"
                    : "no such file",
         folders);
  }

  const Roots& roots_;
  const std::string pattern_;
  const fs::path normal_;
  const std::vector<fs::path> parts_;
  const bool is_glob_;
  const bool takes_folder_;
  bool is_folder_ = false;
  size_t next_root_ = 0;
  fs::path root_;
  std::vector<Folder> folders_;
  std::set<std::pair<std::string, size_t>> visited_;
  std::map<std::string, fs::path> found_;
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

std::unique_ptr<Storage::Search> Roots::search(const std::string& pattern, Match match) const {
  check_pattern(pattern);
  return std::make_unique<FolderSearch>(*this, pattern, match);
}

std::unique_ptr<StoredFile> Roots::open(const FileLocation& location) const {
  if (location.fetched) return location.fetched->open(location);
  return std::make_unique<DiskFile>(location);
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

const Storage& local_files() {
  static const Roots everything({"/"}, Roots::Symlinks::kFollowed);
  return everything;
}

}  // namespace sparsefeed
