#include "server/transport/grpc/accept_hook.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <system_error>

#include "server/base/log.h"
#include "server/transport/grpc/peers.h"

namespace sparsefeed::server {
namespace {

AcceptOptions accept_options;

std::mutex spare_mutex;  // guards the one below
int spare_descriptor = -1;

int open_spare() { return ::open("/", O_PATH | O_CLOEXEC); }

int real_accept(int listener, sockaddr* peer, socklen_t* peer_size, int flags) {
  return static_cast<int>(::syscall(SYS_accept4, listener, peer, peer_size, flags));
}

// Closes the next waiting connection although the process has no descriptor left, by giving up the
// spare one for a moment. The client then tries again, and is not left waiting in the queue. False
// if no connection was waiting, or if another thread took the descriptor.
bool refuse_with_spare(int listener) {
  const std::lock_guard lock(spare_mutex);
  ::close(spare_descriptor);
  const int socket = real_accept(listener, nullptr, nullptr, SOCK_CLOEXEC);
  ::close(socket);
  spare_descriptor = open_spare();
  return socket >= 0;
}

// Another thread may have taken the spare descriptor's place.
void renew_spare() {
  const std::lock_guard lock(spare_mutex);
  if (spare_descriptor < 0) spare_descriptor = open_spare();
}

// A Unix socket holds 208 KiB by default, so server and client wake each other a dozen times for
// one batch, which is a tenth of the work of an unfiltered stream. TCP sizes its buffers itself.
void widen_if_unix(int socket) {
  int domain = 0;
  socklen_t size = sizeof(domain);
  if (::getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &size) != 0 || domain != AF_UNIX) return;
  // The kernel caps the size at net.core.wmem_max, and then doubles it.
  constexpr int kSendBytes = 1 << 20;
  ::setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &kSendBytes, sizeof(kSendBytes));
}

// Returns false if it has closed the connection.
bool admit(int socket) {
  // The kernel gives out the lowest free descriptor, so all those below this one are in use.
  if (static_cast<size_t>(socket) >= accept_options.descriptors) {
    log::warn(
        "refused a connection: {} descriptors are open, and the rest are kept for files; raise "
        "the limit on open files (ulimit -Hn, LimitNOFILE)",
        accept_options.descriptors);
    ::close(socket);
    return false;
  }
  renew_spare();
  widen_if_unix(socket);
  if (accept_options.identifies_users) note_tcp_peer(socket);
  return true;
}

// Fails with EAGAIN, after which gRPC waits for the next connection, unless the listener is closed.
int accept_next(int listener, sockaddr* peer, socklen_t* peer_size, int flags) {
  const socklen_t room = peer_size != nullptr ? *peer_size : 0;
  for (;;) {
    if (peer_size != nullptr) *peer_size = room;
    const int socket = real_accept(listener, peer, peer_size, flags);
    const int error = errno;
    if (socket >= 0) {
      if (admit(socket)) return socket;
    } else if (error == EAGAIN || error == EINVAL || error == EBADF) {
      return -1;
    } else if (error != EINTR && error != ECONNABORTED) {
      log::warn("cannot accept a connection: {}", std::generic_category().message(error));
      if ((error == EMFILE || error == ENFILE) && refuse_with_spare(listener)) continue;
      errno = EAGAIN;
      return -1;
    }
  }
}

}  // namespace

void configure_accept_hook(const AcceptOptions& options) {
  accept_options = options;
  renew_spare();
}

}  // namespace sparsefeed::server

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int accept4(int listener, sockaddr* peer,
                                                      socklen_t* peer_size, int flags) {
  return sparsefeed::server::accept_next(listener, peer, peer_size, flags);
}
