#include <malloc.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <utility>  // Asio 1.74 needs it and does not include it

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include "base/cpu.h"
#include "server/commands/commands.h"
#include "server/private_folder.h"
#include "server/rpc_server.h"

namespace sparsefeed::server {
namespace {

using namespace std::chrono_literals;

// A client that is not reading never takes its last batch, and can resume without it.
constexpr auto kDrainTime = 2s;

// Catches SIGINT and SIGTERM for as long as it exists.
class StopSignals {
 public:
  StopSignals() {
    signals_.async_wait([this](boost::system::error_code, int) { received_ = true; });
  }

  bool arrive_within(std::chrono::milliseconds time) {
    context_.run_for(time);
    return received_;
  }

 private:
  boost::asio::io_context context_;
  boost::asio::signal_set signals_{context_, SIGINT, SIGTERM};
  bool received_ = false;
};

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

}  // namespace

void serve(const ServeOptions& options) {
  return_large_blocks_when_freed();
  spdlog::set_default_logger(spdlog::stderr_color_mt("sparsefeed"));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %^%l%$: %v");
  spdlog::set_level(spdlog::level::from_str(options.log_level));
  std::signal(SIGPIPE, SIG_IGN);  // whoever reads the log may go away first
  StopSignals stop_signals;

  std::optional<PrivateFolder> folder;
  if (!options.private_folder.empty()) folder.emplace(options.private_folder);
  const Address address(folder ? folder->address() : options.listen);
  if (!address.is_local() && !options.insecure) {
    fail(ErrorKind::kInvalidArgument,
         "anyone who can reach {} could read the roots' data; add --insecure to allow that",
         address.to_string());
  }
  // Only its own user can reach a private server, and may read those files anyway.
  const Roots roots(options.roots,
                    folder ? Roots::Symlinks::kFollowed : Roots::Symlinks::kConfined);
  const CpuLevel level = cpu_level();
  stream::Engine engine(options.engine);
  RpcServer server(
      address, std::chrono::milliseconds(static_cast<int64_t>(options.keepalive_seconds * 1000)),
      roots, engine);

  spdlog::info("sparsefeed {}: {} workers, {} kernels, a memory budget of {} MiB",
               SPARSEFEED_VERSION, options.engine.workers, to_string(level),
               options.engine.memory_bytes >> 20);
  fmt::print("listening on {}\n", server.address());
  std::fflush(stdout);

  while (!stop_signals.arrive_within(folder ? 50ms : 1h) && !(folder && folder->abandoned())) {
  }
  spdlog::info("stopping");
  engine.drain(Error(ErrorKind::kUnavailable, "the server is stopping"));
  server.shut_down(kDrainTime);
  if (!engine.stop()) spdlog::warn("leaving without a worker that is stuck on a file");
  folder.reset();
  // All calls have ended and the log is unbuffered. Tearing gRPC down would only wait up to ten
  // seconds for a poller that has nothing left to do.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace sparsefeed::server
