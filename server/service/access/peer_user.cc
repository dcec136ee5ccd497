#include "server/service/access/peer_user.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

namespace sparsefeed::server {
namespace {

constexpr size_t kIpv4Offset = 12;
constexpr std::array<uint8_t, 16> kIpv4Prefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

// The kernel's table changes while it is read, so a socket can be missed.
constexpr int kTableAttempts = 3;

struct Owner {
  uid_t user = 0;
  uint64_t inode = 0;  // 0 once the socket is closed, when `user` reads as root
};

std::optional<Endpoint> endpoint_by(int (*get_name)(int, sockaddr*, socklen_t*), int socket) {
  union {
    sockaddr any;
    sockaddr_in ipv4;
    sockaddr_in6 ipv6;
  } name{};
  socklen_t size = sizeof(name);
  if (get_name(socket, &name.any, &size) != 0) return std::nullopt;
  Endpoint endpoint{kIpv4Prefix, ntohs(name.ipv4.sin_port)};
  if (name.any.sa_family == AF_INET) {
    std::memcpy(&endpoint.address[kIpv4Offset], &name.ipv4.sin_addr, sizeof(in_addr));
  } else if (name.any.sa_family == AF_INET6) {
    std::memcpy(endpoint.address.data(), &name.ipv6.sin6_addr, sizeof(in6_addr));
  } else {
    return std::nullopt;
  }
  return endpoint;
}

// One look-up in the kernel's hash table, by sock_diag(7).
std::optional<Owner> owner_by_netlink(const Endpoint& client, const Endpoint& server) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header = {sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0};
  // An IPv6 socket that is connected to an IPv4 address is found under IPv4 too.
  request.body.sdiag_family = client.is_ipv4() ? AF_INET : AF_INET6;
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.body.id;
  const size_t offset = client.is_ipv4() ? kIpv4Offset : 0;
  std::memcpy(id.idiag_src, &client.address[offset], client.address.size() - offset);
  std::memcpy(id.idiag_dst, &server.address[offset], server.address.size() - offset);
  id.idiag_sport = htons(client.port);
  id.idiag_dport = htons(server.port);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const int kernel = ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (kernel < 0) return std::nullopt;
  const bool answered = ::send(kernel, &request, sizeof(request), 0) == sizeof(request) &&
                        ::recv(kernel, &answer, sizeof(answer), MSG_DONTWAIT) == sizeof(answer);
  ::close(kernel);
  // Where the connection has gone, the kernel gives a listener on its port in its place.
  if (!answered || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
      answer.body.id.idiag_dport != id.idiag_dport)
    return std::nullopt;
  return Owner{answer.body.idiag_uid, answer.body.idiag_inode};
}

// The endpoint as /proc/net/tcp and tcp6 spell it.
std::string table_entry(const Endpoint& endpoint, size_t offset) {
  std::string text;
  for (uint32_t word = 0; offset < endpoint.address.size(); offset += sizeof(word)) {
    std::memcpy(&word, &endpoint.address[offset], sizeof(word));
    text += fmt::format("{:08X}", word);
  }
  return fmt::format("{}:{:04X}", text, endpoint.port);
}

// A slower look-up, for sandboxes and emulators that lack sock_diag.
std::optional<Owner> owner_by_table(const char* file, size_t offset, const Endpoint& client,
                                    const Endpoint& server) {
  const std::string ends =
      fmt::format(": {} {} ", table_entry(client, offset), table_entry(server, offset));
  std::ifstream table(file);
  for (std::string line; std::getline(table, line);) {
    const size_t place = line.find(ends);
    if (place == std::string::npos) continue;
    std::istringstream fields(line.substr(place + ends.size()));
    std::string skipped;  // state, queues, timer, retransmissions; then the timeout
    Owner owner;
    if (fields >> skipped >> skipped >> skipped >> skipped >> owner.user >> skipped >> owner.inode)
      return owner;
  }
  return std::nullopt;
}

std::optional<Owner> owner_of(const Endpoint& client, const Endpoint& server) {
  std::optional<Owner> owner = owner_by_netlink(client, server);
  for (int attempt = 0; !owner && attempt < kTableAttempts; ++attempt) {
    if (client.is_ipv4()) owner = owner_by_table("/proc/net/tcp", kIpv4Offset, client, server);
    if (!owner) owner = owner_by_table("/proc/net/tcp6", 0, client, server);
  }
  return owner;
}

// In a user namespace, all the users that it does not map have one number.
bool stands_for_many(uid_t user) {
  uid_t overflow = 65534;
  if (std::ifstream setting("/proc/sys/kernel/overflowuid"); setting) setting >> overflow;
  if (user != overflow) return false;
  uint64_t inside = 0;
  uint64_t outside = 0;
  uint64_t count = 0;
  std::ifstream("/proc/self/uid_map") >> inside >> outside >> count;
  return count != UINT32_MAX;
}

}  // namespace

std::optional<Endpoint> Endpoint::parse(const std::string& host, uint16_t port) {
  Endpoint endpoint{kIpv4Prefix, port};
  if (::inet_pton(AF_INET, host.c_str(), &endpoint.address[kIpv4Offset]) == 1 ||
      ::inet_pton(AF_INET6, host.c_str(), endpoint.address.data()) == 1)
    return endpoint;
  return std::nullopt;
}

std::optional<Endpoint> Endpoint::peer_of(int socket) { return endpoint_by(::getpeername, socket); }

bool Endpoint::is_ipv4() const {
  return std::equal(address.begin(), address.begin() + kIpv4Offset, kIpv4Prefix.begin());
}

bool Endpoint::is_loopback() const {
  return is_ipv4() ? address[kIpv4Offset] == IN_LOOPBACKNET
                   : std::ranges::equal(address, in6addr_loopback.s6_addr);
}

PeerUser user_behind(int socket) {
  const std::optional<Endpoint> client = Endpoint::peer_of(socket);
  const std::optional<Endpoint> server = endpoint_by(::getsockname, socket);
  if (!client || !server || !server->is_loopback()) return PeerUser::kUnknown;
  const std::optional<Owner> owner = owner_of(*client, *server);
  if (!owner || owner->inode == 0) return PeerUser::kUnknown;
  if (owner->user != ::geteuid()) return PeerUser::kAnother;
  static const bool is_ambiguous = stands_for_many(::geteuid());
  return is_ambiguous ? PeerUser::kUnknown : PeerUser::kOwn;
}

}  // namespace sparsefeed::server
