// A Unix socket holds 208 KiB by default, so server and client wake each other a dozen times for
// one batch, which is a tenth of the work of an unfiltered stream. TCP sizes its buffers itself.
//
// gRPC has no public way to set an option on the sockets that it accepts, and they inherit none. So
// this takes the place of the C library's function, within the daemon alone.

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int accept4(int listener, sockaddr* peer,
                                                      socklen_t* peer_size, int flags) {
  const auto connection =
      static_cast<int>(::syscall(SYS_accept4, listener, peer, peer_size, flags));
  int domain = 0;
  socklen_t size = sizeof(domain);
  if (connection >= 0 && ::getsockopt(connection, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 &&
      domain == AF_UNIX) {
    // The kernel caps it at net.core.wmem_max, and then doubles it.
    constexpr int kSendBytes = 1 << 20;
    ::setsockopt(connection, SOL_SOCKET, SO_SNDBUF, &kSendBytes, sizeof(kSendBytes));
  }
  return connection;
}
