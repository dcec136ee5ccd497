// The way past gRPC to a server on this machine. stream.proto has the protocol.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <chrono>
#include <memory>
#include <span>
#include <string>

#include "sparsefeed/v1/stream.pb.h"

namespace sparsefeed::client::detail {

// Memory that a server fills, and the socket that goes with it, for one call. Only `hang_up` is
// thread-safe.
class SharedMemory {
 public:
  enum class Received { kMessage, kNothingYet, kHangUp };

  // Asks the server to move the offer's call here. Null on any failure: gRPC then carries the data.
  static std::unique_ptr<SharedMemory> take_up(const v1::SharedMemoryOffer& offer);

  explicit SharedMemory(int socket) : socket_(socket) {}
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  // Takes the next Frame, unless the socket is silent for that long.
  Received receive(std::string& message, std::chrono::milliseconds patience);

  // Copies the piece to the front of `out`, and lets the server write over it.
  void copy_out(const v1::SharedData& piece, std::span<uint8_t> out);

  void hang_up() const;

 private:
  bool connect(const v1::SharedMemoryOffer& offer) const;
  bool map_received_file();
  bool send(const v1::Note& note) const;
  bool wait_for_bytes(std::chrono::milliseconds patience) const;
  bool take_message(std::string& message);

  const int socket_;
  const pid_t owner_ = ::getpid();
  std::span<uint8_t> bytes_;
  uint64_t pieces_read_ = 0;
  std::string received_;
};

}  // namespace sparsefeed::client::detail
