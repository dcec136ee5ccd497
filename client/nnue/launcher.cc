#include "launcher.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <fstream>
#include <optional>
#include <sstream>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "environment.h"

namespace sparsefeed::nnue {
namespace {

// Each may have been started by those after it.
enum Launcher { kTorch, kOpenMpi, kPmi, kSlurm };

// SLURM_NTASKS would be wrong: a batch script has it too.
constexpr std::array<std::pair<const char*, const char*>, 4> kVariables = {
    {{"RANK", "WORLD_SIZE"},
     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
     {"PMI_RANK", "PMI_SIZE"},
     {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};

constexpr std::array<std::string_view, 10> kShells = {"sh",   "ash", "bash", "dash", "ksh",
                                                      "mksh", "zsh", "csh",  "tcsh", "fish"};

// What one launcher's variables say.
struct Claim {
  std::string text() const {
    return fmt::format("{}={} and {}={}", kVariables[launcher].first, rank,
                       kVariables[launcher].second, size);
  }

  Launcher launcher = kTorch;
  int rank = 0;
  int size = 1;
};

struct Finding {
  Rank rank;
  std::string notice;
};

[[noreturn]] void refuse(const std::string& reason) {
  fail(ErrorKind::kInvalidArgument,
       "cannot tell this process's rank: {}; set RANK and WORLD_SIZE for each process, and unset "
       "what is left over from another launcher",
       reason);
}

// None unless the variable holds one.
std::optional<int> count(const char* name) {
  const std::string text = variable(name);
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < 0) return std::nullopt;
  return value;
}

// Lightning's own launcher sets no RANK, and does not say how many ranks a node has.
std::optional<int> lightning_rank(int size) {
  const std::optional<int> local = count("LOCAL_RANK");
  const int node = count("NODE_RANK").value_or(0);
  if (!local || node == 0) return local;
  const std::optional<int> per_node = count("LOCAL_WORLD_SIZE");
  if (!per_node) {
    fail(ErrorKind::kInvalidArgument,
         "cannot tell this process's rank from NODE_RANK={}, LOCAL_RANK={} and WORLD_SIZE={}; set "
         "LOCAL_WORLD_SIZE to the number of ranks on each node",
         node, *local, size);
  }
  return static_cast<int>(std::min<int64_t>(int64_t{node} * *per_node + *local, size));
}

std::optional<Claim> claim_of(Launcher launcher) {
  const auto [rank_name, size_name] = kVariables[launcher];
  if (variable(size_name).empty()) return std::nullopt;
  const std::optional<int> size = count(size_name);
  std::optional<int> rank = count(rank_name);
  if (size && variable(rank_name).empty()) {
    if (launcher == kTorch) rank = lightning_rank(*size);
    if (size == 1) rank = 0;
  }
  if (!rank || !size || *rank >= *size) {
    refuse(fmt::format("{} is {} but {} is {}", size_name, quote(variable(size_name)), rank_name,
                       quote(variable(rank_name))));
  }
  return Claim{launcher, *rank, *size};
}

// Such a rank comes from a launcher that has not said how many there are.
void refuse_ranks_without_size(Rank found) {
  for (const auto& [rank_name, size_name] : kVariables) {
    const int rank = count(rank_name).value_or(0);
    if (variable(size_name).empty() && rank != 0 && rank != found.rank)
      refuse(fmt::format("{} is {} but {} is not set", rank_name, rank, size_name));
  }
  if (const int local = count("LOCAL_RANK").value_or(0); local >= found.world_size)
    refuse(
        fmt::format("LOCAL_RANK is {}, but RANK and WORLD_SIZE do not show so many ranks", local));
}

// Whether the outer launcher may have started the inner one, or both say the same.
bool may_run_inside(const Claim& inner, const Claim& outer) {
  if (inner.size % outer.size == 0 && inner.rank / (inner.size / outer.size) == outer.rank)
    return true;
  if (outer.launcher != kSlurm) return false;
  // This is how a job's tasks are told to be independent runs.
  if (inner.launcher == kTorch) return inner.size == 1;
  // mpirun starts one helper on each node through srun, and deals out its ranks as it likes.
  return count("SLURM_STEP_NUM_NODES") == outer.size;
}

// None if there is no such process to see.
std::optional<bool> has_terminal(const std::string& process) {
  std::string line;
  if (process.empty() || !std::getline(std::ifstream("/proc/" + process + "/stat"), line, '\0'))
    return std::nullopt;
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string terminal;
  for (int field = 0; field < 5; ++field) fields >> terminal;
  return terminal != "0";
}

// Any other program, also a shell that was given commands, may run in the other tasks too.
bool is_interactive_shell(const std::string& process) {
  std::ifstream words("/proc/" + process + "/cmdline");
  std::string word;
  if (process.empty() || !std::getline(words, word, '\0')) return false;
  word.erase(0, word.rfind('/') + 1);
  if (word.starts_with('-')) word.erase(0, 1);  // as a login shell's name does
  if (std::ranges::find(kShells, word) == kShells.end()) return false;
  while (std::getline(words, word, '\0')) {
    if (!word.starts_with('-')) return false;
  }
  return true;
}

// What is typed in a shell from `srun --pty` inherits task 0 of N, but has no fellow tasks.
bool is_terminal_step(const Claim& step) {
  const std::string task = variable("SLURM_TASK_PID");
  if (step.launcher != kSlurm || step.rank > 0 || step.size == 1 ||
      variable("SLURM_PTY_PORT").empty() || task == std::to_string(::getpid())) {
    return false;
  }
  const std::optional<bool> on_terminal = has_terminal("self") == true ? true : has_terminal(task);
  // A real srun, typed in such a shell, passes SLURM_PTY_PORT on.
  if (on_terminal == false) return false;
  if (!is_interactive_shell(task))
    refuse(step.text() + " may be a shell's from `srun --pty`, as SLURM_PTY_PORT is set");
  return true;
}

// Slurm's PMI and some container runtimes copy the step's numbers.
bool is_copy_of(const Claim& step, const Claim& claim) {
  const bool has_own_launcher = claim.launcher == kOpenMpi ||
                                (claim.launcher == kPmi && count("MPI_LOCALNRANKS")) ||
                                (claim.launcher == kTorch && variable("RANK").empty());
  return claim.rank == 0 && claim.size == step.size && !has_own_launcher;
}

Finding find_rank() {
  std::vector<Claim> claims;
  for (const Launcher launcher : {kTorch, kOpenMpi, kPmi, kSlurm}) {
    if (const std::optional<Claim> claim = claim_of(launcher)) claims.push_back(*claim);
  }
  // torchrun always starts its ranks itself, whatever started it.
  if (!claims.empty() && claims[0].launcher == kTorch && !variable("TORCHELASTIC_RUN_ID").empty())
    return {{claims[0].rank, claims[0].size}};

  Finding finding;
  if (!claims.empty() && is_terminal_step(claims.back())) {
    const Claim step = claims.back();
    std::erase_if(claims, [&](const Claim& claim) { return is_copy_of(step, claim); });
    if (claims.empty()) {
      finding.notice = fmt::format("taking all the data: {} are those of a shell from `srun --pty`",
                                   step.text());
    }
  }
  if (!claims.empty()) {
    const Claim& inner = claims[0];
    for (const Claim& outer : claims) {
      if (!may_run_inside(inner, outer)) refuse(inner.text() + " contradict " + outer.text());
    }
    finding.rank = {inner.rank, inner.size};
    if (inner.size > 1 && inner.launcher != kTorch)
      finding.notice = "taking one rank's share of the data, as " + inner.text();
  }
  refuse_ranks_without_size(finding.rank);
  return finding;
}

}  // namespace

Rank launcher_rank() {
  static std::atomic_flag said;
  const Finding finding = find_rank();
  if (!finding.notice.empty() && !said.test_and_set())
    fmt::print(stderr, "sparsefeed: {}\n", finding.notice);
  return finding.rank;
}

int rank_or_zero() {
  try {
    return find_rank().rank.rank;
  } catch (const Error&) {
    return 0;
  }
}

}  // namespace sparsefeed::nnue
