#pragma once

#include <utility>  // Asio 1.74 needs it and does not include it

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <memory>
#include <optional>

#include "server/transport/shared_memory/shared_memory.h"
#include "server/transport/shared_memory/slot_writer.h"

namespace sparsefeed::server {

class ClientSocket;

// The secret that a gRPC call has given its client, with which the client gets memory and moves
// the call to its socket.
struct Ticket {
  std::string secret;
  std::optional<SharedMemory::CallHandler> handler;  // until a connection has been let in with it
  std::weak_ptr<ClientSocket> accepted_by;
  std::atomic<bool> is_accepted = false;  // the only member that other threads use
};

// One connection to the shared memory's socket: reads the client's notes, and carries one call at a
// time. A pending read and the call both keep the object alive. Only `send` and `finish` may be
// called from outside the context's thread.
class ClientSocket final : public Wire, public std::enable_shared_from_this<ClientSocket> {
 public:
  using Socket = boost::asio::local::stream_protocol::socket;

  class Owner {
   public:
    virtual ~Owner() = default;

    // Null for a secret that is unknown or was claimed before. A ticket can be claimed once.
    virtual std::shared_ptr<Ticket> find(const std::string& secret, bool claim) = 0;
    virtual bool has_room_for_client() const = 0;
    virtual bool is_closing() const = 0;
  };

  ClientSocket(Owner& owner, boost::asio::io_context& context, Socket socket)
      : owner_(owner), context_(context), socket_(std::move(socket)) {}

  bool is_open() const { return socket_.is_open(); }
  bool has_memory() const { return slots_.has_value(); }
  bool is_busy() const { return call_ || is_writing_; }
  bool carries(const Ticket& ticket) const { return call_ && call_->ticket.get() == &ticket; }

  // Reads notes until the connection closes, and hangs up on a client that breaks the protocol.
  void listen();
  void hang_up();
  // Hangs up if the call has been waiting for the client ever since this was last called.
  void hang_up_if_stalled();
  void hang_up_if_refused();

  // Takes over a gRPC call, as WireOffer::move describes. The socket must not be busy.
  void adopt(std::shared_ptr<const Ticket> ticket, std::shared_ptr<Listener> listener,
             const WireOffer::Moved& moved);

  void send(std::span<const Frame> frames, Then then) override;
  void finish(const CallStatus& status) override;

 private:
  struct Call {
    std::shared_ptr<ClientSocket> client;
    boost::asio::executor_work_guard<boost::asio::io_context::executor_type> keep_running;
    SlotWriter slot_writer;
    std::shared_ptr<const Ticket> ticket;  // set if the call came from gRPC
    std::shared_ptr<Listener> listener;
    std::span<const Frame> waiting;  // for room in the slots
    Then then = Then::kWait;
  };

  void read(boost::asio::mutable_buffer into, std::function<void()> then);
  // These two handle the first note and the later ones, and return false to hang up.
  bool admit(const v1::Note& note);
  bool follow(v1::Note& note);
  void start_call();

  void send_waiting();
  size_t append_whole(std::span<const Frame> frames);
  void append(const Frame& frame);
  void flush(std::function<void(bool ok)> then);
  void end_call(const CallStatus& status);

  Owner& owner_;
  boost::asio::io_context& context_;
  Socket socket_;
  uint32_t note_size_ = 0;
  std::string note_;
  std::optional<Slots> slots_;
  SharedMemory::CallHandler handler_;
  std::optional<Call> call_;
  std::string unsent_;
  bool is_writing_ = false;
  bool has_waited_ = false;  // at the last check for a stall, and no note has come since
};

}  // namespace sparsefeed::server
