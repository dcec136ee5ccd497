// The commands that talk to a running server.

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/arithmetic.h"
#include "client/cpp/src/call.h"
#include "client/cpp/src/credentials.h"
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/settings/address.h"
#include "sparsefeed/v1/operations.pb.h"

namespace sparsefeed::server {
namespace {

namespace detail = client::detail;
using Row = std::vector<std::string>;

constexpr std::chrono::seconds kTimeout{10};

std::string address_of(const RemoteOptions& remote) {
  if (!remote.address.empty()) return remote.address;
  const char* named =
      std::getenv("SPARSEFEED_ADDRESS");  // NOLINT(concurrency-mt-unsafe): none is set
  return named != nullptr && *named != '\0' ? named : kDefaultAddress;
}

template <class Response>
Response ask(const RemoteOptions& remote, const std::string& method,
             const google::protobuf::Message& request) {
  const detail::Channel channel(
      address_of(remote), detail::with_credentials({.plaintext = remote.plaintext},
                                                   {remote.token_file, remote.tls_ca_file,
                                                    remote.tls_cert_file, remote.tls_key_file}));
  std::string bytes;
  Response response;
  if (!detail::Call(channel, method, request.SerializeAsString(), kTimeout).read(bytes) ||
      !response.ParseFromString(bytes))
    fail(ErrorKind::kInternal, "the server's answer to {} makes no sense", method);
  return response;
}

void print_table(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:<{}}", one_line(row[i]), std::max<size_t>(1, widths[i]));
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string hit_rate(uint64_t hits, uint64_t misses) {
  return percent(static_cast<double>(hits) /
                 static_cast<double>(std::max<uint64_t>(1, hits + misses)));
}

// The stream's data, and how far it is with opening.
std::string data_cell(const v1::StreamStatus& stream) {
  if (!stream.opening()) return stream.data();
  if (!stream.has_progress()) return stream.data() + " (opening)";
  const v1::Progress& progress = stream.progress();
  const auto unit = progress.unit() == "bytes" ? Progress::Unit::kBytes : Progress::Unit::kFiles;
  return fmt::format("{} (opening: {})", stream.data(),
                     progress_text({progress.activity(), progress.done(), progress.total(), unit}));
}

std::string mebibytes(uint64_t bytes) { return fmt::format("{} MiB", divide_up(bytes, 1 << 20)); }

void print_streams(const v1::ServerStatus& status) {
  if (status.open_streams().empty()) return fmt::print("\nno stream is open\n");
  std::vector<Row> rows = {{"STREAM", "USER", "JOB", "CLIENT", "RANK", "BATCHES", "ITEMS/S", "CPU",
                            "RESERVED", "WAITED", "STARVED", "SLOWEST", "DATA"}};
  for (const v1::StreamStatus& stream : status.open_streams()) {
    rows.push_back(
        {std::to_string(stream.number()), stream.user(), stream.job().empty() ? "-" : stream.job(),
         stream.peer(), fmt::format("{}/{}", stream.rank(), stream.world_size()),
         std::to_string(stream.batches()),
         fmt::format("{:.{}f}", stream.items_per_second(), stream.items_per_second() < 100 ? 1 : 0),
         fmt::format("{:.2f}", stream.cpu()), mebibytes(stream.reserved_bytes()),
         stream.has_wait_share() ? percent(stream.wait_share()) : "-",
         percent(stream.starved_share()), stream.idle() ? "idle" : stream.slowest(),
         data_cell(stream)});
  }
  fmt::print("\n");
  print_table(rows);
}

void print_users(const v1::ServerStatus& status) {
  if (status.users_size() < 2) return;
  std::vector<Row> rows = {{"USER", "CPU", "RESERVED"}};
  for (const v1::UserStatus& user : status.users())
    rows.push_back(
        {user.name(), fmt::format("{:.2f}", user.cpu()), mebibytes(user.reserved_bytes())});
  fmt::print("\n");
  print_table(rows);
}

v1::SwitchKernelRequest switch_request(const std::string& name, bool enabled) {
  const size_t slash = name.find('/');
  if (slash == std::string::npos)
    fail(ErrorKind::kInvalidArgument, "{} is not CHAIN/HANDLER, such as features/avx2",
         quote(name));
  v1::SwitchKernelRequest request;
  request.set_chain(name.substr(0, slash));
  request.set_handler(name.substr(slash + 1));
  request.set_enabled(enabled);
  return request;
}

}  // namespace

void print_status(const RemoteOptions& remote) {
  v1::StatusRequest request;
  request.set_details(true);
  const auto status = ask<v1::ServerStatus>(remote, "GetStatus", request);
  const auto up = static_cast<uint64_t>(status.uptime_seconds());
  print_table({
      {"server", fmt::format("sparsefeed {} on {} at {}, up {}:{:02}:{:02}", status.version(),
                             status.host(), address_of(remote), up / 3600, up / 60 % 60, up % 60)},
      {"workers", fmt::format("{}, {} busy, with {} kernels", status.workers(),
                              percent(status.worker_load()), status.cpu_level())},
      {"memory",
       fmt::format("{} MiB held and {} MiB reserved, of {} MiB", status.cached_bytes() >> 20,
                   status.reserved_bytes() >> 20, status.memory_budget_bytes() >> 20)},
      {"cache", fmt::format("hits for {} of windows and {} of batches",
                            hit_rate(status.window_hits(), status.windows_computed()),
                            hit_rate(status.batch_hits(), status.batches_built()))},
  });
  print_users(status);
  print_streams(status);
  if (status.damaged_files().empty()) return;
  std::vector<Row> rows = {{"PLACES", "DAMAGED FILE"}};
  for (const v1::DamagedFile& file : status.damaged_files())
    rows.push_back({std::to_string(file.places()), file.message()});
  fmt::print("\n");
  print_table(rows);
}

void stop_streams(const StopOptions& options) {
  const std::string address = address_of(options.remote);
  if (const auto replicas = Address(address).replicas();
      replicas.size() > 1 && !options.numbers.empty()) {
    fail(ErrorKind::kInvalidArgument,
         "{} is {} replicas, and each has its own numbers; give --job or --user, or one's address, "
         "such as {}",
         address, replicas.size(), replicas.front());
  }
  v1::StopRequest request;
  request.mutable_numbers()->Add(options.numbers.begin(), options.numbers.end());
  if (options.user) request.set_user(presentable(*options.user));
  if (options.job) request.set_job(presentable(*options.job));
  const auto stopped = ask<v1::StoppedStreams>(options.remote, "StopStreams", request);
  std::set<uint64_t> missing(options.numbers.begin(), options.numbers.end());
  for (const v1::StreamStatus& stream : stopped.streams()) {
    missing.erase(stream.number());
    fmt::print("{}\n", one_line(fmt::format("stopped stream {} of {}, job {}: {}", stream.number(),
                                            stream.user(), quote(stream.job()), stream.data())));
  }
  if (missing.empty() && !stopped.streams().empty()) return;
  fail(ErrorKind::kNotFound, "no such stream{} is open at {}; `sparsefeed status` lists them",
       missing.empty() ? "" : fmt::format(" as {}", *missing.begin()), address);
}

void kernels(const KernelsOptions& options) {
  std::vector<v1::SwitchKernelRequest> switches;
  switches.reserve(options.enable.size() + options.disable.size());
  for (const std::string& name : options.enable) switches.push_back(switch_request(name, true));
  for (const std::string& name : options.disable) switches.push_back(switch_request(name, false));
  for (const auto& request : switches) ask<v1::KernelList>(options.remote, "SwitchKernel", request);

  std::vector<Row> rows = {{"HANDLER", "STATE", "TO"}};
  const auto list = ask<v1::KernelList>(options.remote, "ListKernels", v1::ListKernelsRequest());
  for (const v1::KernelList::Chain& chain : list.chains()) {
    for (const v1::KernelList::Handler& handler : chain.handlers()) {
      const char* state = !handler.enabled()   ? "disabled"
                          : !handler.usable()  ? "not for this CPU"
                          : handler.required() ? "required"
                                               : "enabled";
      rows.push_back({chain.name() + "/" + handler.name(), state, chain.operation()});
    }
  }
  print_table(rows);
}

}  // namespace sparsefeed::server
