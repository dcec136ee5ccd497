#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "server/cli/commands.h"
#include "server/settings/token_folder.h"

namespace sparsefeed::server {
namespace {

// The shell has made the file by its umask, which as a rule lets every user read it.
void make_output_private() {
  struct stat status{};
  if (::fstat(STDOUT_FILENO, &status) != 0 || !S_ISREG(status.st_mode)) return;
  if ((status.st_mode & 077) != 0 && ::fchmod(STDOUT_FILENO, status.st_mode & 0700) != 0)
    fail_errno(errno, "standard output", "cannot close the file to other users");
}

void tell(const std::string& message) { fmt::print(stderr, "sparsefeed: {}\n", message); }

}  // namespace

void token_add(const TokenOptions& options) {
  make_output_private();
  const AddedToken added = add_token(options.folder, options.name, options.role);
  fmt::print("{}", added.file_text);
  if (std::fflush(stdout) != 0) fail_errno(errno, "standard output", "cannot write the token");

  const auto path = [&](const char* name) { return (options.folder / name).string(); };
  const std::string list = path(list_name_of(options.role));
  if (!added.is_new) {
    tell(fmt::format("{} has a token in {} already, and this is it", options.name, list));
  } else if (!added.made_certificate) {
    tell(fmt::format("added {} to {}; a running server takes it on SIGHUP", options.name, list));
  }
  if (added.made_certificate) {
    tell(
        fmt::format("made {}. Start the server with --client-tokens-file {}, or with a --config "
                    "file in that folder",
                    path(kCertificateName), path(kClientTokensName)));
  }
  if (!added.has_our_certificate) {
    tell(fmt::format("{} is your own, so the server's settings must name it and its key",
                     path(kCertificateName)));
  }
  if (!added.names_certificate)
    tell("its root certificate is not in that file, so clients also need SPARSEFEED_TLS_CA_FILE");
}

}  // namespace sparsefeed::server
