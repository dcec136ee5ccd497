#include "server/transport/grpc/acceptor.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "server/base/log.h"
#include "server/service/access/peer_user.h"
#include "server/transport/grpc/peers.h"

namespace sparsefeed::server {
namespace {

// After a failure that trying again at once would not cure.
constexpr std::chrono::milliseconds kPause{100};

// A Unix socket holds 208 KiB by default, so without shared memory, server and client wake each
// other a dozen times for one batch. The kernel caps this size at net.core.wmem_max, and then
// doubles it. TCP sizes its buffers itself.
constexpr int kUnixSendBytes = 1 << 20;

Descriptor open_spare() { return Descriptor(::open("/", O_PATH | O_CLOEXEC)); }

void set_option(int socket, int level, int name, int value) {
  ::setsockopt(socket, level, name, &value, sizeof(value));
}

}  // namespace

Acceptor::Acceptor(const ListeningSockets& sockets, const Options& options, Receiver receiver)
    : sockets_(sockets),
      options_(options),
      receiver_(std::move(receiver)),
      stop_(::eventfd(0, EFD_CLOEXEC)) {
  if (!stop_) fail_errno(errno, sockets.address().to_string(), "cannot accept connections");
  spare_ = open_spare();
  thread_ = std::thread([this] { run(); });
}

Acceptor::~Acceptor() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

void Acceptor::run() {
  pthread_setname_np(pthread_self(), "sf-accept");
  std::vector<pollfd> watched = {{.fd = stop_.get(), .events = POLLIN}};
  for (const Descriptor& socket : sockets_.all())
    watched.push_back({.fd = socket.get(), .events = POLLIN});
  for (;;) {
    bool is_fine = ::poll(watched.data(), watched.size(), -1) > 0;
    if (watched.front().revents != 0) return;
    for (const pollfd& listener : watched) {
      if (listener.revents != 0 && !accept_from(listener.fd)) is_fine = false;
    }
    if (!is_fine) std::this_thread::sleep_for(kPause);
  }
}

// False if the connection is still waiting.
bool Acceptor::accept_from(int listener) {
  const int socket = ::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (socket >= 0) {
    admit(socket, listener);
    return true;
  }
  const int error = errno;
  if (error == EAGAIN || error == EINTR || error == ECONNABORTED) return true;
  log::warn("cannot accept a connection: {}", std::generic_category().message(error));
  return (error == EMFILE || error == ENFILE) && refuse_with_spare(listener);
}

// Closes the next waiting connection although the process has no descriptor left, by giving up the
// spare one for a moment. The client then tries again, and is not left waiting in the queue. False
// if another thread took the descriptor.
bool Acceptor::refuse_with_spare(int listener) {
  spare_ = Descriptor();
  const int socket = ::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
  if (socket >= 0) ::close(socket);
  spare_ = open_spare();
  return socket >= 0;
}

void Acceptor::admit(int socket, int listener) {
  // The kernel gives out the lowest free descriptor, so all those below this one are in use.
  if (static_cast<size_t>(socket) >= options_.descriptors) {
    log::warn(
        "refused a connection: {} descriptors are open, and the rest are kept for files; raise "
        "the limit on open files (ulimit -Hn, LimitNOFILE)",
        options_.descriptors);
    ::close(socket);
    return;
  }
  if (!spare_) spare_ = open_spare();
  if (sockets_.address().is_socket()) {
    set_option(socket, SOL_SOCKET, SO_SNDBUF, kUnixSendBytes);
  } else {
    // Load balancers probe a port by resetting a connection, which gRPC would log as an error.
    if (!Endpoint::peer_of(socket)) {
      ::close(socket);
      return;
    }
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(options_.patience.count()));
    if (options_.identifies_users) note_tcp_peer(socket);
  }
  receiver_(socket, listener);
}

}  // namespace sparsefeed::server
