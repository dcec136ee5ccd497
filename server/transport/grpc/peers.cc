#include "server/transport/grpc/peers.h"

#include <sys/stat.h>

#include <charconv>
#include <map>
#include <mutex>

#include "server/service/access/peer_user.h"

namespace sparsefeed::server {
namespace {

struct Accepted {
  ino_t inode;  // tells this socket from a later file with its descriptor
  Endpoint peer;
  PeerUser user;
};

std::mutex accepted_mutex;
std::map<int, Accepted> accepted;  // by descriptor; some have been closed since

ino_t inode_of(int socket) {
  struct stat status{};
  return ::fstat(socket, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

std::optional<Endpoint> endpoint_of(std::string_view peer) {
  const size_t first = peer.find(':');
  const size_t last = peer.rfind(':');
  uint16_t port = 0;
  if (!peer.starts_with("ipv") || first == last ||
      std::from_chars(peer.data() + last + 1, peer.data() + peer.size(), port).ec != std::errc())
    return std::nullopt;
  std::string_view host = peer.substr(first + 1, last - first - 1);
  // Some versions of gRPC escape the brackets.
  const size_t bracket = host.starts_with('[') ? 1 : host.starts_with("%5B") ? 3 : 0;
  return Endpoint::parse(std::string(host.substr(bracket, host.size() - 2 * bracket)), port);
}

}  // namespace

void note_tcp_peer(int socket) {
  const std::optional<Endpoint> peer = Endpoint::peer_of(socket);
  if (!peer) return;
  const Accepted connection{inode_of(socket), *peer, user_behind(socket)};
  const std::lock_guard lock(accepted_mutex);
  accepted.insert_or_assign(socket, connection);
}

bool is_on_this_machine(std::string_view peer) {
  const std::optional<Endpoint> endpoint = endpoint_of(peer);
  return peer.starts_with("unix:") || (endpoint && endpoint->is_loopback());
}

// Two users' connections can have one source port, if they go to different addresses or the first
// is just ending. The call could be from either, so all that are open must be the server's user's.
PeerUser user_of_tcp_peer(std::string_view peer) {
  const std::optional<Endpoint> endpoint = endpoint_of(peer);
  PeerUser user = PeerUser::kUnknown;
  const std::lock_guard lock(accepted_mutex);
  for (const auto& [socket, connection] : accepted) {
    if (connection.peer != endpoint || connection.inode != inode_of(socket)) continue;
    user = connection.user;
    if (user != PeerUser::kOwn) break;
  }
  return user;
}

}  // namespace sparsefeed::server
