// The users' half of the arrangement in server/cli/private_server/private_folder.h.

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "base/cpu.h"
#include "base/random.h"
#include "server/base/host.h"
#include "server/cli/commands.h"
#include "server/cli/private_server/cpu_binding.h"
#include "server/cli/private_server/private_folder.h"

namespace sparsefeed::server {
namespace {

namespace fs = std::filesystem;

// A socket's path has at most 107 bytes, which some clusters' TMPDIR uses up.
constexpr size_t kLongestParent = 60;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(number_); }

  int get() const { return number_; }

 private:
  int number_;
};

// Hosts may share a TMPDIR, but a socket answers only on its own.
std::string host_identity() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return fmt::format("{} {}", host_name(), boot);
}

fs::path folder_for(const JoinOptions& options, const fs::path& program) {
  std::string key = fmt::format("{} {} {} {} ", host_identity(), ::geteuid(), program.string(),
                                to_string(cpu_level()));
  key += options.job.empty() ? std::to_string(fresh_seed()) : options.job;
  for (const std::string& argument : options.serve_arguments) key += '\n' + argument;
  std::error_code error;
  fs::path parent = fs::absolute(fs::temp_directory_path(error), error);
  // No address can have a comma in its path.
  if (error || parent.native().size() > kLongestParent ||
      parent.native().find(',') != std::string::npos)
    parent = "/tmp";
  return parent / fmt::format("sparsefeed-{:016x}", std::hash<std::string>()(key));
}

void start_server(const JoinOptions& options, const fs::path& program, const fs::path& folder) {
  std::vector<std::string> words = {program, "serve", "--private", folder, "--log-level", "warn"};
  words.insert(words.end(), options.serve_arguments.begin(), options.serve_arguments.end());
  if (const auto workers = workers_for_slurm_job();
      workers && !std::ranges::count(words, "--workers"))
    words.insert(words.end(), {"--workers", std::to_string(*workers)});
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  if (!options.job.empty() && !in_slurm_job()) unpin();

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno(errno, "a pipe", "cannot create");
  const Descriptor ready(ends[0]);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (folder / "log").c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t server = 0;
  const int error = ::posix_spawn(&server, program.c_str(), &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  ::close(ends[1]);
  if (error != 0) fail_errno(error, program.string(), "cannot start");

  // The server prints a line once it listens.
  char letter = 0;
  if (::read(ready.get(), &letter, 1) == 1) return;
  ::waitpid(server, nullptr, 0);
  std::ostringstream log;
  log << std::ifstream(folder / "log").rdbuf();
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  throw Error(ErrorKind::kUnavailable, log.str());
}

// False if a server was just going away and took the folder with it.
bool try_to_join(const JoinOptions& options, const fs::path& program, const fs::path& folder) {
  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST)
    fail_errno(errno, folder.string(), "cannot create");
  const Descriptor turn(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (turn.get() < 0 && errno == ENOENT) return false;
  require_private(turn.get(), folder);
  // One process at a time looks for the server, and starts it if need be.
  ::flock(turn.get(), LOCK_EX);
  const int users = ::openat(turn.get(), "users", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (users < 0 && errno == ENOENT) return false;
  struct stat status{};
  if (users < 0 || ::flock(users, LOCK_SH) != 0 || ::fstat(users, &status) != 0) {
    fail_errno(errno, (folder / "users").string(), "cannot lock");
  }
  if (status.st_nlink == 0) {
    ::close(users);
    return false;
  }
  if (!private_address(folder).is_taken()) {
    start_server(options, program, folder);
  } else if (in_slurm_job()) {
    share_cpus_with_server(folder / "socket");
  }
  return true;  // with `users` open until this process ends
}

}  // namespace

void join(const JoinOptions& options) {
  // Out of the terminal's reach, Ctrl-C leaves the trainer time to save its state.
  ::setsid();
  std::signal(SIGPIPE, SIG_IGN);
  const fs::path program = fs::read_symlink("/proc/self/exe");
  const fs::path folder = folder_for(options, program);
  while (!try_to_join(options, program, folder)) {
  }
  fmt::print("{}\n", private_address(folder).to_string());
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
}

}  // namespace sparsefeed::server
