#include "server/transport/shared_memory/slots.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"

// The wheel is built with the headers of Linux 4.18.
#ifndef F_SEAL_FUTURE_WRITE
#define F_SEAL_FUTURE_WRITE 0x0010
#endif

namespace sparsefeed::server {
namespace {

// A client that could shrink the file would kill the server at its next write.
bool seal(int memory) {
  constexpr int kSize = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
  return ::fcntl(memory, F_ADD_SEALS, kSize | F_SEAL_FUTURE_WRITE) == 0 ||
         ::fcntl(memory, F_ADD_SEALS, kSize) == 0;  // before Linux 5.1
}

bool send_descriptor(int socket, int descriptor) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof(int));
  return ::sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

}  // namespace

Slots::Slots(int socket) {
  const int memory = ::memfd_create("sparsefeed", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  // With its pages allocated now, a lack of them is an error here and not a signal later.
  void* const start = memory >= 0 && ::fallocate(memory, 0, 0, kBytes) == 0
                          ? ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)
                          : MAP_FAILED;
  const bool is_sent = start != MAP_FAILED && seal(memory) && send_descriptor(socket, memory);
  const int error = errno;
  if (memory >= 0) ::close(memory);
  if (!is_sent) {
    if (start != MAP_FAILED) ::munmap(start, kBytes);
    fail_errno(error, "shared memory", "cannot give it to a client");
  }
  start_ = static_cast<uint8_t*>(start);
}

Slots::~Slots() { ::munmap(start_, kBytes); }

}  // namespace sparsefeed::server
