#include "server/settings/token_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "config/text_file.h"
#include "server/settings/certificates.h"

namespace sparsefeed::server {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestName = 200;

// In a folder such as /tmp, anyone could have left a list with a token of their own.
void require_trusted(const fs::path& folder, uid_t also_trusted) {
  for (const char* name :
       {kClientTokensName, kAdminTokensName, kMetricsTokensName, kCertificateName, kKeyName}) {
    struct stat status{};
    if (::lstat((folder / name).c_str(), &status) != 0) continue;
    if (status.st_uid != 0 && status.st_uid != ::geteuid() && status.st_uid != also_trusted) {
      fail(ErrorKind::kForbidden,
           "{}: it belongs to another user (number {}); use a folder of your own",
           (folder / name).string(), status.st_uid);
    }
  }
}

// Holds the folder's lock, which other processes wait for.
class LockedFolder {
 public:
  explicit LockedFolder(const fs::path& path) : path_(path) {
    std::error_code ignored;  // mkdir then fails too
    fs::create_directories((fs::absolute(path) / "").parent_path().parent_path(), ignored);
    if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
      fail_errno(errno, path.string(), "cannot create");
    descriptor_ = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor_ < 0 || ::flock(descriptor_, LOCK_EX) != 0 ||
        ::fstat(descriptor_, &status_) != 0)
      fail_errno(errno, path.string(), "cannot use it as a folder for tokens");
    require_trusted(path, status_.st_uid);
  }
  LockedFolder(const LockedFolder&) = delete;
  LockedFolder& operator=(const LockedFolder&) = delete;
  ~LockedFolder() { ::close(descriptor_); }

  fs::path path(const char* name) const { return path_ / name; }

  bool has(const char* name) const { return fs::exists(fs::symlink_status(path(name))); }

  std::string read(const char* name) const { return config::read_text(path(name)); }

  // A file keeps its owner and mode. Root gives a new one to the folder's owner, who is the
  // server's user.
  void write(const char* name, std::string_view text, mode_t mode) const {
    const std::string target = path(name).string();
    struct stat wanted = status_;
    wanted.st_mode = S_IFREG | mode;
    const bool replaces = ::lstat(target.c_str(), &wanted) == 0;
    if (!S_ISREG(wanted.st_mode))
      fail(ErrorKind::kInvalidArgument, "{}: not a plain file; give its own folder", target);

    std::string draft = (path_ / fmt::format(".{}.XXXXXX", name)).string();
    const int file = ::mkostemp(draft.data(), O_CLOEXEC);
    if (file < 0) fail_errno(errno, target, "cannot write");
    errno = ENOSPC;  // the cause of a short write, which does not set errno
    const bool written =
        ::write(file, text.data(), text.size()) == static_cast<ssize_t>(text.size()) &&
        ((!replaces && ::geteuid() != 0) || ::fchown(file, wanted.st_uid, wanted.st_gid) == 0) &&
        ::fchmod(file, wanted.st_mode & 0777) == 0 && ::fsync(file) == 0 &&
        std::rename(draft.c_str(), target.c_str()) == 0;
    const int error = errno;
    ::close(file);
    if (!written) {
      ::unlink(draft.c_str());
      fail_errno(error, target, "cannot write");
    }
    ::fsync(descriptor_);
  }

 private:
  fs::path path_;
  int descriptor_ = -1;
  struct stat status_{};
};

void require_good_name(const std::string& name) {
  const auto is_plain = [](unsigned char letter) { return letter > ' ' && letter != 0x7f; };
  if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, is_plain)) {
    fail(ErrorKind::kInvalidArgument,
         "the name {} must have 1 to {} bytes, without blanks or control characters", quote(name),
         kLongestName);
  }
}

// The certificate comes last, so a run that was cut short is finished by the next.
void make_certificate_in(const LockedFolder& folder) {
  if (!folder.has(kKeyName)) folder.write(kKeyName, make_private_key(), 0600);
  const std::string key = folder.read(kKeyName);
  if (!holds_private_key(key)) {
    fail(ErrorKind::kInvalidArgument, "{}: it holds no PEM private key, or one with a password",
         folder.path(kKeyName).string());
  }
  folder.write(kCertificateName, make_certificate(key), 0644);
}

// Empty if the name has no token that is still good.
std::string listed_token(const std::string& list, const fs::path& file, const std::string& name) {
  std::vector<std::string> faults;
  const std::vector<ListedToken> tokens = parse_tokens(list, file, faults);
  if (!faults.empty()) throw Error(ErrorKind::kInvalidArgument, faults.front());
  const auto found = std::ranges::find_if(tokens, [&](const ListedToken& listed) {
    return listed.name == name && listed.expiry > wall_time();
  });
  return found == tokens.end() ? "" : found->token;
}

}  // namespace

const char* list_name_of(Role role) {
  if (role == Role::kMetrics) return kMetricsTokensName;
  return role == Role::kAdmin ? kAdminTokensName : kClientTokensName;
}

bool is_in_token_folder(const fs::path& file) {
  const fs::path certificate = file.parent_path() / kCertificateName;
  std::error_code ignored;
  struct stat named{};
  if (!fs::is_regular_file(certificate, ignored) || ::access(certificate.c_str(), R_OK) != 0 ||
      ::stat(file.c_str(), &named) != 0)
    return false;
  const auto facts = first_certificate_facts(config::read_text(certificate));
  if (!facts || !facts->made_by_us) return false;
  // A folder's owner could replace the named file as well.
  struct stat folder{};
  const bool trusts_folder = named.st_uid == 0 && ::stat(file.parent_path().c_str(), &folder) == 0;
  require_trusted(file.parent_path(), trusts_folder ? folder.st_uid : named.st_uid);
  return true;
}

AddedToken add_token(const fs::path& path, const std::string& name, Role role) {
  require_good_name(name);
  const LockedFolder folder(path);
  const char* list_name = list_name_of(role);
  std::string list = folder.has(list_name) ? folder.read(list_name) : "";
  std::string token = listed_token(list, folder.path(list_name), name);

  AddedToken added{.is_new = token.empty(), .made_certificate = !folder.has(kCertificateName)};
  if (!folder.has(kClientTokensName)) folder.write(kClientTokensName, "", 0600);
  if (added.made_certificate) make_certificate_in(folder);
  const std::string chain = folder.read(kCertificateName);
  const auto facts = first_certificate_facts(chain);
  if (!facts || facts->expiry <= wall_time()) {
    fail(ErrorKind::kInvalidArgument, "{}: {}; replace it, or remove it to have one made",
         folder.path(kCertificateName).string(),
         facts ? "the certificate has expired" : "it holds no PEM certificate");
  }

  if (added.is_new) {
    token = make_token();
    if (!list.empty() && !list.ends_with('\n')) list += '\n';
    folder.write(list_name, fmt::format("{}{}  # {}\n", list, token, name), 0600);
  }
  added.file_text = token + "\n";
  added.has_our_certificate = facts->made_by_us;
  const std::string root = root_certificate(chain);
  added.names_certificate = !root.empty() && !facts->name.empty();
  // Prometheus takes all of a file for the token.
  if (added.names_certificate && role != Role::kMetrics)
    added.file_text += fmt::format("# server name: {}\n{}", facts->name, root);
  return added;
}

}  // namespace sparsefeed::server
