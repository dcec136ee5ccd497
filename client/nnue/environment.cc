#include "environment.h"

#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/error.h"

namespace sparsefeed::nnue {
namespace {

namespace fs = std::filesystem;

template <class T>
std::optional<T> number(const char* name) {
  const std::string text = variable(name);
  if (text.empty()) return std::nullopt;
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorKind::kInvalidArgument, "{} is {}, which is not a number that it can take", name,
         quote(text));
  }
  return value;
}

std::string joined(std::initializer_list<const char*> names) {
  std::string values;
  for (const char* name : names) {
    if (const std::string value = variable(name); !value.empty())
      values += fmt::format("{}={} ", name, value);
  }
  return values;
}

std::optional<fs::path> mapped(const fs::path& path) {
  std::istringstream pairs(variable("SPARSEFEED_PATH_MAP"));
  for (std::string pair; std::getline(pairs, pair, ',');) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos || !pair.starts_with('/')) {
      fail(ErrorKind::kInvalidArgument, "SPARSEFEED_PATH_MAP has {}; write /here=/there,...",
           quote(pair));
    }
    const fs::path rest =
        path.lexically_relative(fs::path(pair.substr(0, equals)).lexically_normal());
    if (!rest.empty() && *rest.begin() != "..")
      return (fs::path(pair.substr(equals + 1)) / rest).lexically_normal();
  }
  return std::nullopt;
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is no other way
  return value == nullptr ? "" : value;
}

std::string process_name() { return joined({"NODE_RANK", "LOCAL_RANK"}); }

std::string job_name(int world_size) {
  std::string name = joined({"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "PMIX_NAMESPACE",
                             "OMPI_MCA_ess_base_jobid", "SLURM_JOB_ID", "SLURM_STEP_ID"});
  const std::string master = variable("MASTER_ADDR");
  const bool one_host = name.empty() || master == "localhost" || master.starts_with("127.");
  if (name.empty() && world_size == 1) return "";
  if (name.empty()) name = fmt::format("children of {} ", ::getppid());
  // Jobs on two hosts may use one server and the same loopback rendezvous.
  std::array<char, 256> host{};
  if (one_host) ::gethostname(host.data(), host.size() - 1);
  return name + host.data();
}

std::optional<uint64_t> fixed_seed() { return number<uint64_t>("SPARSEFEED_SEED"); }

std::optional<double> validation_share() {
  const auto share = number<double>("SPARSEFEED_VALIDATION");
  const bool usable = !share || (*share > 0 && *share < 1);
  if (!usable)
    fail(ErrorKind::kInvalidArgument, "SPARSEFEED_VALIDATION is {}; it must be between 0 and 1",
         *share);
  return share;
}

bool defers_skipped() {
  const std::string text = variable("SPARSEFEED_DEFER_SKIPPED");
  if (!text.empty() && text != "0" && text != "1") {
    fail(ErrorKind::kInvalidArgument, "SPARSEFEED_DEFER_SKIPPED is {}; it must be 0 or 1",
         quote(text));
  }
  return text == "1";
}

client::ConnectOptions connect_options() {
  // The trainer gives up after 300 s without a batch, and would not say why.
  return {.reconnect_timeout = std::chrono::seconds(240)};
}

std::string server_path(const std::string& path, bool remote) {
  if (path.empty()) fail(ErrorKind::kInvalidArgument, "a file name is empty");
  const fs::path absolute = fs::absolute(path);
  // The links are the trainer's, and another machine may not have them.
  std::error_code error;
  fs::path real = fs::weakly_canonical(absolute, error);
  if (error) real = absolute;
  if (!remote) return real;
  if (const auto there = mapped(real)) return *there;
  return mapped(absolute.lexically_normal()).value_or(real);
}

}  // namespace sparsefeed::nnue
