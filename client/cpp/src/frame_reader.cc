#include "frame_reader.h"

#include <algorithm>

namespace sparsefeed::client::detail {
namespace {

using namespace std::chrono_literals;

// The gRPC call stays open beside the socket, for its pings tell each side whether the other is
// frozen. It is attended to this often.
constexpr auto kGrpcInterval = 50ms;

[[noreturn]] void fail(const char* cause) { throw Error(Error::Code::kServer, cause); }

void parse(const std::string& message, v1::Frame& frame) {
  if (!frame.ParseFromString(message)) fail("the server sent an invalid frame");
}

}  // namespace

bool FrameReader::read(v1::Frame& frame) {
  if (!has_moved_ && call_.read(message_)) {
    parse(message_, frame);
    if (frame.opened().has_shared_memory())
      set_memory(SharedMemory::take_up(frame.opened().shared_memory()));
    if (!frame.has_moved()) return true;
    follow_move();
  }
  if (has_moved_ && read_from_socket(frame)) return true;
  // A stream may be kept long after its end, and other clients can use the memory.
  set_memory(nullptr);
  return false;
}

void FrameReader::read_data(const v1::BatchHeader& header, std::span<uint8_t> out) {
  if (header.has_first_piece()) out = out.subspan(copy_shared(header.first_piece(), out));
  while (!out.empty()) {
    const size_t size = read_piece(out);
    if (size == 0) fail("the server broke off in the middle of a batch");
    out = out.subspan(size);
  }
}

void FrameReader::cancel() {
  cancelled_ = true;
  call_.cancel();
  const std::lock_guard lock(mutex_);
  if (memory_) memory_->hang_up();
}

// 0 if what comes is no data.
size_t FrameReader::read_piece(std::span<uint8_t> out) {
  v1::Frame frame;
  if (!has_moved_) {
    if (const size_t size = call_.read_data(out, message_); size > 0) return size;
    parse(message_, frame);
    if (!frame.has_moved()) return 0;
    follow_move();
  }
  if (!read_from_socket(frame)) return 0;
  if (frame.has_shared_data()) return copy_shared(frame.shared_data(), out);
  if (frame.data().size() > out.size())
    fail("the server sent a piece of a batch that does not fit");
  std::ranges::copy(frame.data(), reinterpret_cast<char*>(out.data()));
  return frame.data().size();
}

size_t FrameReader::copy_shared(const v1::SharedData& piece, std::span<uint8_t> out) {
  if (!has_moved_) fail("the server sent data in a memory that it does not share");
  memory_->copy_out(piece, out);
  return piece.size();
}

bool FrameReader::read_from_socket(v1::Frame& frame) {
  using Received = SharedMemory::Received;
  while (!has_ended_) {
    if (cancelled_) throw Error(Error::Code::kUnavailable, "the call was cancelled");
    // The server writes all of a call's frames before it ends the gRPC call.
    const bool nothing_follows = grpc_has_ended();
    const Received received = memory_->receive(message_, nothing_follows ? 0ms : kGrpcInterval);
    if (received == Received::kMessage) {
      parse(message_, frame);
      if (!frame.has_ending()) return true;
      has_ended_ = true;
      if (frame.ending().code() != 0) call_.fail(frame.ending().code(), frame.ending().message());
    } else if (received == Received::kHangUp || nothing_follows) {
      has_ended_ = true;
      // gRPC's status has the cause, such as a revoked token or a frozen server.
      if (call_.read(message_)) fail("the server sent a frame after it had moved the call");
    }
  }
  return false;
}

bool FrameReader::grpc_has_ended() {
  const Clock::time_point now = Clock::now();
  if (now < next_look_at_grpc_) return false;
  next_look_at_grpc_ = now + kGrpcInterval;
  return call_.is_readable();
}

void FrameReader::set_memory(std::unique_ptr<SharedMemory> memory) {
  const std::lock_guard lock(mutex_);
  memory_ = std::move(memory);
}

void FrameReader::follow_move() {
  if (!memory_) fail("the server moved a call to a memory that it does not share");
  has_moved_ = true;
}

}  // namespace sparsefeed::client::detail
