#include "private_server.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

namespace sparsefeed::client::detail {
namespace {

[[noreturn]] void fail(const std::string& reason) {
  throw Error(Error::Code::kUnavailable, "the private server did not start: " + reason);
}

std::string program_for(const LocalOptions& options) {
  if (!options.program.empty()) return options.program;
  const char* named = std::getenv("SPARSEFEED_BIN");  // NOLINT(concurrency-mt-unsafe): no other way
  return named != nullptr && *named != '\0' ? named : "sparsefeed";
}

void close_all_but_standard(posix_spawn_file_actions_t& files) {
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
#else
  // posix_spawn passes over a descriptor that has been closed since, such as the listing's own.
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int descriptor = std::stoi(entry.path().filename());
    if (descriptor > STDERR_FILENO) posix_spawn_file_actions_addclose(&files, descriptor);
  }
#endif
}

}  // namespace

PrivateServer::PrivateServer(const LocalOptions& options) {
  std::vector<std::string> words = {program_for(options), "join", "--job", options.job, "--"};
  for (const std::string& root : options.roots) {
    if (std::error_code ignored; !std::filesystem::is_directory(root, ignored))
      throw Error(Error::Code::kNotFound, root + ": no such folder");
    words.insert(words.end(), {"--root", std::filesystem::absolute(root)});
  }
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    fail(std::generic_category().message(errno));
  socket_ = ends[0];
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&files, ends[1], standard);
  // The server outlives this process, and must not keep its sockets and pipes open.
  close_all_but_standard(files);
  const int error = ::posix_spawnp(&child_, argv[0], &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  ::close(ends[1]);
  if (error != 0) {
    ::close(socket_);
    fail(words[0] + ": " + std::generic_category().message(error));
  }

  // It prints the address and waits, or prints what is wrong and ends. The dynamic loader may have
  // had something to say first.
  std::string before;
  for (;;) {
    char letter = 0;
    const ssize_t count = ::read(socket_, &letter, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count != 1) {
      release();
      fail(before + address_);
    }
    if (letter != '\n') {
      address_ += letter;
    } else if (address_.starts_with("unix:")) {
      return;
    } else {
      before += std::exchange(address_, {}) + ' ';
    }
  }
}

void PrivateServer::release() const {
  ::shutdown(socket_, SHUT_RDWR);  // a forked child may have the socket too
  ::close(socket_);
  ::waitpid(child_, nullptr, 0);
}

}  // namespace sparsefeed::client::detail
