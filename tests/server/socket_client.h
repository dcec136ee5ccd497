#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <optional>
#include <stdexcept>

#include "base/descriptor.h"
#include "base/error.h"
#include "sparsefeed/v1/stream.pb.h"

namespace sparsefeed::test {

// A client of the shared memory's socket, as stream.proto describes one.
class SocketClient {
 public:
  explicit SocketClient(const v1::SharedMemoryOffer& offer)
      : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const std::string name = fmt::format("{}sparsefeed-{:016x}", '\0', offer.socket());
    sockaddr_un address{.sun_family = AF_UNIX};
    name.copy(address.sun_path, name.size());
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());
    const timeval patience{.tv_sec = 60};
    if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0 ||
        ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) != 0) {
      throw std::runtime_error("cannot connect");
    }
  }

  void write(std::string_view bytes) const {
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  void send(const v1::Note& note) const {
    const auto size = static_cast<uint32_t>(note.ByteSizeLong());
    write(std::string(reinterpret_cast<const char*>(&size), 4) + note.SerializeAsString());
  }

  // Shows the ticket. False if the server hangs up.
  bool enter(const std::string& ticket) {
    v1::Note note;
    note.set_ticket(ticket);
    send(note);
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    if (!has_come([&] { return ::recvmsg(socket_.get(), &message, MSG_CMSG_CLOEXEC); }))
      return false;
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(reinterpret_cast<cmsghdr*>(control.data())), sizeof(int));
    memory_ = Descriptor(descriptor);
    return true;
  }

  // None once the server has hung up.
  std::optional<v1::Frame> receive() const {
    uint32_t size = 0;
    if (!has_come([&] { return ::recv(socket_.get(), &size, sizeof(size), MSG_WAITALL); }))
      return std::nullopt;
    std::string bytes(size, '\0');
    if (size > 0 &&
        !has_come([&] { return ::recv(socket_.get(), bytes.data(), size, MSG_WAITALL); }))
      return std::nullopt;
    v1::Frame frame;
    return frame.ParseFromString(bytes) ? std::optional(frame) : std::nullopt;
  }

  std::string copy_out(const v1::SharedData& piece) const {
    std::string bytes(piece.size(), '\0');
    if (::pread(memory(), bytes.data(), bytes.size(), static_cast<off_t>(piece.offset())) !=
        std::ssize(bytes)) {
      throw std::runtime_error("a piece lies outside the memory");
    }
    return bytes;
  }

  int memory() const { return memory_.get(); }
  void stop_writing() const { ::shutdown(socket_.get(), SHUT_WR); }

 private:
  // A fuzzer's timer interrupts the wait, which must not pass for a hang-up.
  static bool has_come(const auto& receive) {
    ssize_t count = receive();
    while (count < 0 && errno == EINTR) count = receive();
    if (count < 0 && errno == EAGAIN) throw std::runtime_error("the server is silent");
    return count > 0;
  }

  Descriptor socket_;
  Descriptor memory_;
};

}  // namespace sparsefeed::test
