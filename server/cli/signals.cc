#include "server/cli/signals.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>

#include "server/base/log.h"

namespace sparsefeed::server {
namespace {

[[noreturn]] void exit_without_cleaning_up() {
  // A log that nobody reads may be what holds the process up.
  pollfd log_file{.fd = STDERR_FILENO, .events = POLLOUT};
  if (::poll(&log_file, 1, 0) == 1) log::warn("exiting without waiting any longer");
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

struct Signals::Pending {
  void set(Request next) {
    const std::lock_guard lock(mutex);
    request = next;
    changed.notify_one();
  }

  std::condition_variable changed;
  std::mutex mutex;  // guards `request`
  Request request = Request::kNone;
};

Signals::Signals(std::chrono::milliseconds exit_time) : pending_(std::make_shared<Pending>()) {
  sigset_t taken;
  sigemptyset(&taken);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&taken, number);
  pthread_sigmask(SIG_BLOCK, &taken, nullptr);
  std::thread([taken, exit_time, pending = pending_] {
    pthread_setname_np(pthread_self(), "sf-signals");
    for (int number = 0; sigwait(&taken, &number) == 0 && number == SIGHUP;)
      pending->set(Request::kReload);
    pending->set(Request::kStop);
    std::this_thread::sleep_for(exit_time);
    exit_without_cleaning_up();
  }).detach();
}

Signals::Request Signals::next(std::chrono::milliseconds time) {
  std::unique_lock lock(pending_->mutex);
  pending_->changed.wait_for(lock, time, [this] { return pending_->request != Request::kNone; });
  return std::exchange(pending_->request, Request::kNone);
}

}  // namespace sparsefeed::server
