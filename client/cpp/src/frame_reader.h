#pragma once

#include <atomic>
#include <mutex>

#include "call.h"
#include "shared_memory.h"

namespace sparsefeed::client::detail {

// One call of a stream, and its frames whichever way they come: through gRPC, or through the
// shared memory that the server offers. Only `cancel` is thread-safe.
class FrameReader {
 public:
  FrameReader(const Channel& channel, const std::string& method, const std::string& request,
              const std::string& stream)
      : call_(channel, method, request, std::nullopt, stream) {}

  // False at the end. Throws if the call has failed.
  bool read(v1::Frame& frame);

  // Fills `out` with the data that follows this header.
  void read_data(const v1::BatchHeader& header, std::span<uint8_t> out);

  void cancel();

  const std::string& token() const { return call_.token(); }

 private:
  using Clock = std::chrono::steady_clock;

  size_t read_piece(std::span<uint8_t> out);
  size_t copy_shared(const v1::SharedData& piece, std::span<uint8_t> out);
  bool read_from_socket(v1::Frame& frame);
  bool grpc_has_ended();
  void set_memory(std::unique_ptr<SharedMemory> memory);
  void follow_move();

  Call call_;
  std::string message_;
  bool has_moved_ = false;  // to the memory's socket
  bool has_ended_ = false;  // on that socket
  Clock::time_point next_look_at_grpc_;

  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;  // guards the one below against `cancel`
  std::unique_ptr<SharedMemory> memory_;
};

}  // namespace sparsefeed::client::detail
