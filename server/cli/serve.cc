#include <malloc.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "base/buffer_pool.h"
#include "base/cpu.h"
#include "server/admin/http_server.h"
#include "server/cli/commands.h"
#include "server/cli/private_server/private_folder.h"
#include "server/cli/signals.h"
#include "server/transport/grpc/grpc_server.h"

namespace sparsefeed::server {
namespace {

using namespace std::chrono_literals;

// The daemon exits within 2 s of SIGTERM. Calls get the first second to end: a client that is not
// reading never takes its last batch, and can resume without it. The engine then waits up to half a
// second for its workers. Whatever else hangs, such as a reload on a dead mount, is cut off.
constexpr auto kDrainTime = 1s;
constexpr auto kExitTime = 1750ms;

constexpr auto kTick = 1s;
constexpr int kTicksPerLogSummary = 10;
// Longer than an epoch over as many tiles as are kept.
constexpr auto kIdleTileTime = 5min;

// Left alone, glibc raises this threshold as it goes, and then keeps freed windows in its arenas,
// where they count against the container but not against the budget.
void return_large_blocks_when_freed() {
#ifdef __GLIBC__
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
#endif
}

void run_until_stopped(Daemon& daemon, GrpcServer& server, Signals& signals,
                       const Settings::Flags& flags, std::optional<PrivateFolder>& folder) {
  auto next_tick = Monitor::Clock::now() + kTick;
  int ticks = 0;
  while (!(folder && folder->abandoned())) {
    const Signals::Request request = signals.next(folder ? 50ms : kTick);
    if (request == Signals::Request::kStop) return;
    if (request == Signals::Request::kReload) {
      daemon.reload(flags);
      server.end_refused_calls();
    }
    if (Monitor::Clock::now() < next_tick) continue;
    next_tick = Monitor::Clock::now() + kTick;
    server.end_refused_calls();
    daemon.engine().look_for_idle_streams(Monitor::Clock::now());
    daemon.monitor().tick();
    daemon.mapped_tiles().release(std::chrono::steady_clock::now() - kIdleTileTime);
    if (++ticks % kTicksPerLogSummary == 0) log::report_suppressed();
  }
}

}  // namespace

void serve(const ServeOptions& options) {
  return_large_blocks_when_freed();
  std::signal(SIGPIPE, SIG_IGN);  // whoever reads the log may go away first
  std::signal(SIGXFSZ, SIG_IGN);  // shared memory counts as a file, whose size may be limited
  Signals signals(kExitTime);

  Settings::Flags flags = options.flags;
  std::optional<PrivateFolder> folder;
  if (!options.private_folder.empty()) {
    folder.emplace(options.private_folder);
    flags.use_environment = false;
    flags.values["listen"] = {private_address(options.private_folder).to_string()};
    flags.values.erase("http_listen");
  }
  const CpuLevel level = cpu_level();
  // Only its own user can reach a private server, and may read those files anyway.
  Daemon daemon(
      {Settings::load(flags), folder ? Roots::Symlinks::kFollowed : Roots::Symlinks::kConfined});
  const Settings& settings = daemon.settings();
  // At least a large tile, and at most an unfiltered window with room to spare.
  keep_spare_buffers(std::clamp<uint64_t>(settings.engine.memory_bytes / 8, 128 << 20, 512 << 20));
  log::configure(settings.log_level, settings.log_format);
  const auto descriptors = DescriptorShares::of(raise_descriptor_limit(), settings.engine.workers);
  GrpcServer server(daemon, descriptors);
  std::optional<HttpServer> http;
  if (settings.http_listen) http.emplace(daemon, descriptors.http);

  log::info("sparsefeed {}: {} workers, {} kernels, a memory budget of {} MiB", SPARSEFEED_VERSION,
            settings.engine.workers, to_string(level), settings.engine.memory_bytes >> 20);
  if (http) log::info("the status page is at {}", http->url());
  for (const std::string& warning : settings.warnings) log::warn("{}", warning);
  fmt::print("listening on {}\n", server.address());
  std::fflush(stdout);

  run_until_stopped(daemon, server, signals, flags, folder);
  daemon.drain();
  log::info("stopping");
  server.shut_down(kDrainTime);
  http.reset();
  if (!daemon.engine().stop()) log::warn("leaving without a worker that is stuck on a file");
  log::report_suppressed();
  folder.reset();
  // All calls have ended and the log is unbuffered. Tearing gRPC down would only wait up to ten
  // seconds for a poller that has nothing left to do.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace sparsefeed::server
