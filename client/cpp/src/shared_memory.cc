#include "shared_memory.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cinttypes>
#include <cstddef>
#include <cstdio>
#include <cstring>

#include "sparsefeed/client.h"

namespace sparsefeed::client::detail {
namespace {

constexpr std::chrono::seconds kHandshakeTimeout{1};
constexpr size_t kReadBytes = size_t{16} << 10;

// Each message on the socket follows its size.
using MessageSize = uint32_t;
static_assert(std::endian::native == std::endian::little);

// -1 if the server has hung up in place of sending one.
int receive_descriptor(int socket) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  if (::recvmsg(socket, &message, MSG_CMSG_CLOEXEC) != 1) return -1;
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  int descriptor = -1;
  if (header != nullptr && header->cmsg_type == SCM_RIGHTS &&
      header->cmsg_len >= CMSG_LEN(sizeof(int)))
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof(int));
  return descriptor;
}

}  // namespace

std::unique_ptr<SharedMemory> SharedMemory::take_up(const v1::SharedMemoryOffer& offer) {
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket < 0) return nullptr;
  auto memory = std::make_unique<SharedMemory>(socket);
  v1::Note ticket;
  ticket.set_ticket(offer.ticket());
  const bool is_taken = memory->connect(offer) && memory->send(ticket) &&
                        memory->wait_for_bytes(kHandshakeTimeout) && memory->map_received_file() &&
                        memory->send(ticket);
  return is_taken ? std::move(memory) : nullptr;
}

SharedMemory::~SharedMemory() {
  hang_up();  // closing would not do, for a forked child may have the socket too
  ::close(socket_);
  if (!bytes_.empty() && ::getpid() == owner_) ::munmap(bytes_.data(), bytes_.size());
}

SharedMemory::Received SharedMemory::receive(std::string& message,
                                             std::chrono::milliseconds patience) {
  while (!take_message(message)) {
    std::array<char, kReadBytes> more;
    const ssize_t count = ::recv(socket_, more.data(), more.size(), 0);
    if (count > 0) {
      received_.append(more.data(), count);
    } else if (count == 0 || errno != EAGAIN) {
      return Received::kHangUp;
    } else if (!wait_for_bytes(patience)) {
      return Received::kNothingYet;
    }
  }
  return Received::kMessage;
}

void SharedMemory::copy_out(const v1::SharedData& piece, std::span<uint8_t> out) {
  if (piece.size() > out.size() || piece.offset() > bytes_.size() ||
      piece.size() > bytes_.size() - piece.offset())
    throw Error(Error::Code::kServer, "the server sent a piece of a batch that does not fit");
  std::memcpy(out.data(), bytes_.data() + piece.offset(), piece.size());
  v1::Note note;
  note.set_pieces_read(++pieces_read_);
  // The server would wait for this note for ever. What it has sent can still be read.
  if (!send(note)) hang_up();
}

void SharedMemory::hang_up() const {
  if (::getpid() == owner_) ::shutdown(socket_, SHUT_RDWR);
}

bool SharedMemory::connect(const v1::SharedMemoryOffer& offer) const {
  sockaddr_un name{.sun_family = AF_UNIX};
  const int length = std::snprintf(&name.sun_path[1], sizeof(name.sun_path) - 1,
                                   "sparsefeed-%016" PRIx64, offer.socket());
  const auto name_size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  ucred peer{};
  socklen_t peer_size = sizeof(peer);
  // Through a tunnel the server is elsewhere, and anyone here could have taken its name.
  return ::connect(socket_, reinterpret_cast<const sockaddr*>(&name), name_size) == 0 &&
         ::getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
         peer.uid == offer.user();
}

bool SharedMemory::map_received_file() {
  const int file = receive_descriptor(socket_);
  if (file < 0) return false;
  struct stat status{};
  void* const start = ::fstat(file, &status) == 0
                          ? ::mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, file, 0)
                          : MAP_FAILED;
  ::close(file);
  if (start == MAP_FAILED) return false;
  bytes_ = {static_cast<uint8_t*>(start), static_cast<size_t>(status.st_size)};
  // A trainer's workers would keep the memory for as long as they live.
  ::madvise(start, bytes_.size(), MADV_DONTFORK);
  return true;
}

// At most two notes are ever unread, so the socket has room.
bool SharedMemory::send(const v1::Note& note) const {
  const auto size = static_cast<MessageSize>(note.ByteSizeLong());
  std::string bytes(reinterpret_cast<const char*>(&size), sizeof(size));
  note.AppendToString(&bytes);
  return ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

bool SharedMemory::wait_for_bytes(std::chrono::milliseconds patience) const {
  pollfd watched{.fd = socket_, .events = POLLIN};
  using std::chrono::milliseconds, std::chrono::steady_clock;
  // A signal, such as a profiler's, must not pass for the end of our patience.
  for (const auto deadline = steady_clock::now() + patience;;) {
    const auto left =
        std::max(std::chrono::ceil<milliseconds>(deadline - steady_clock::now()), milliseconds(0));
    const int ready = ::poll(&watched, 1, static_cast<int>(left.count()));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

bool SharedMemory::take_message(std::string& message) {
  MessageSize size = 0;
  if (received_.size() < sizeof(size)) return false;
  std::memcpy(&size, received_.data(), sizeof(size));
  if (received_.size() - sizeof(size) < size) return false;
  message.assign(received_, sizeof(size), size);
  received_.erase(0, sizeof(size) + size);
  return true;
}

}  // namespace sparsefeed::client::detail
