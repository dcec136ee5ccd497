#include "server/transport/grpc/listening_sockets.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <climits>
#include <cstring>
#include <memory>
#include <set>
#include <system_error>

#include "base/error.h"

namespace sparsefeed::server {
namespace {

union SocketName {
  sockaddr_un path;  // first, as the largest
  sockaddr any;
  sockaddr_in ipv4;
  sockaddr_in6 ipv6;
};

[[noreturn]] void refuse(const Address& address, std::string_view reason) {
  fail(ErrorKind::kIo, "cannot listen on {}: {}", address.to_string(), reason);
}

std::string path_of(const Address& address) {
  return address.to_string().substr(std::strlen("unix:"));
}

bool is_wildcard(const SocketName& name) {
  return name.any.sa_family == AF_INET ? name.ipv4.sin_addr.s_addr == INADDR_ANY
                                       : IN6_IS_ADDR_UNSPECIFIED(&name.ipv6.sin6_addr);
}

// None on failure, which errno then explains.
Descriptor listen_on(const SocketName& name, socklen_t size) {
  const int family = name.any.sa_family;
  Descriptor socket(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) return socket;
  constexpr int kOn = 1;
  constexpr int kOff = 0;
  // A server that is restarted must not have to wait for its old connections to expire.
  if (family != AF_UNIX) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof(kOn));
  if (family == AF_INET6)
    ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &kOff, sizeof(kOff));
  // The kernel caps the queue's length at net.core.somaxconn.
  const bool listens =
      ::bind(socket.get(), &name.any, size) == 0 && ::listen(socket.get(), INT_MAX) == 0;
  return listens ? std::move(socket) : Descriptor();
}

// Either wildcard stands for the addresses of both kinds, as in any gRPC server.
Descriptor listen_on_record(const addrinfo& record, uint16_t port) {
  SocketName name{};
  std::memcpy(&name, record.ai_addr, record.ai_addrlen);
  name.ipv4.sin_port = htons(port);  // IPv6 has it in the same place
  if (!is_wildcard(name)) return listen_on(name, record.ai_addrlen);
  Descriptor both =
      listen_on({.ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}}, sizeof(name.ipv6));
  if (both) return both;
  return listen_on({.ipv4 = {.sin_family = AF_INET, .sin_port = htons(port)}}, sizeof(name.ipv4));
}

uint16_t port_of(const Descriptor& socket) {
  SocketName name{};
  socklen_t size = sizeof(name);
  ::getsockname(socket.get(), &name.any, &size);
  return ntohs(name.ipv4.sin_port);
}

}  // namespace

ListeningSockets::ListeningSockets(const Address& address, bool is_private) : address_(address) {
  address.require_free();
  address.is_socket() ? listen_on_path(is_private) : listen_on_host();
}

ListeningSockets::~ListeningSockets() {
  if (address_.is_socket()) ::unlink(path_of(address_).c_str());
}

void ListeningSockets::listen_on_path(bool is_private) {
  SocketName name{.path = {.sun_family = AF_UNIX}};
  path_of(address_).copy(name.path.sun_path, sizeof(name.path.sun_path) - 1);
  ::unlink(name.path.sun_path);  // a killed server leaves its socket behind
  // The file's mode comes from the umask, and no other thread is making files yet.
  const mode_t mask = ::umask(077);
  if (!is_private) ::umask(mask);
  Descriptor socket = listen_on(name, sizeof(name.path));
  ::umask(mask);
  if (!socket) refuse(address_, std::generic_category().message(errno));
  sockets_.push_back(std::move(socket));
}

void ListeningSockets::listen_on_host() {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(address_.host().c_str(), nullptr, &wanted, &found))
    refuse(address_, ::gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> records(found, ::freeaddrinfo);
  const bool has_port = address_.port() != 0;
  std::set<std::string_view> seen;
  for (const addrinfo* record = found; record != nullptr; record = record->ai_next) {
    if (!seen.emplace(reinterpret_cast<const char*>(record->ai_addr), record->ai_addrlen).second)
      continue;
    Descriptor socket = listen_on_record(*record, static_cast<uint16_t>(address_.port()));
    // Clients of this name would reach now one server and now the other.
    if (!socket && errno == EADDRINUSE && has_port)
      refuse(address_, std::generic_category().message(errno));
    if (!socket) continue;  // such as ::1 where IPv6 is off
    address_ = address_.with_port(port_of(socket));
    sockets_.push_back(std::move(socket));
  }
  if (sockets_.empty()) refuse(address_, std::generic_category().message(errno));
}

}  // namespace sparsefeed::server
