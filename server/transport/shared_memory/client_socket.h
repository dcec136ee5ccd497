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

class Reader;

// What a gRPC call has offered its client.
struct Ticket {
  std::string secret;
  std::optional<SharedMemory::Host> host;  // until a connection has been let in with it
  std::weak_ptr<Reader> taker;
  std::atomic<bool> is_taken_up = false;  // the one member for other threads
};

// One connection of a client that shares memory. Its pending read owns it, as does a call that it
// carries. Except as a Wire, it belongs to its context's thread.
class Reader final : public Wire, public std::enable_shared_from_this<Reader> {
 public:
  using Socket = boost::asio::local::stream_protocol::socket;

  class Owner {
   public:
    virtual ~Owner() = default;

    // Null for a secret that is unknown or has been claimed before.
    virtual std::shared_ptr<Ticket> find(const std::string& secret, bool claim) = 0;
    virtual bool has_room_for_reader() const = 0;
    virtual bool is_closing() const = 0;
  };

  Reader(Owner& owner, boost::asio::io_context& context, Socket socket)
      : owner_(owner), context_(context), socket_(std::move(socket)) {}

  bool is_open() const { return socket_.is_open(); }
  bool has_memory() const { return slots_.has_value(); }
  bool is_busy() const { return call_ || is_writing_; }
  bool carries(const Ticket& ticket) const { return call_ && call_->ticket.get() == &ticket; }

  void listen();
  void hang_up();
  void hang_up_if_stalled();
  void hang_up_if_refused();

  // As Offer::move says. It must not be busy.
  void adopt(std::shared_ptr<const Ticket> ticket, std::shared_ptr<Listener> listener,
             const SharedMemory::Offer::Moved& moved);

  void send(std::span<const Frame> frames, Then then) override;
  void finish(int code, const std::string& message) override;

 private:
  struct Call {
    std::shared_ptr<Reader> reader;
    boost::asio::executor_work_guard<boost::asio::io_context::executor_type> keep_running;
    Handover handover;
    std::shared_ptr<const Ticket> ticket;  // if it came from gRPC
    std::shared_ptr<Listener> listener;
    std::span<const Frame> waiting;  // for room
    Then then = Then::kWait;
  };

  void read(boost::asio::mutable_buffer into, std::function<void()> then);
  bool admit(const v1::Note& note);
  bool follow(v1::Note& note);
  void start_call();

  void send_waiting();
  size_t append_whole(std::span<const Frame> frames);
  void append(const Frame& frame);
  void flush(std::function<void(bool ok)> then);
  void end_call(int code, const std::string& message);

  Owner& owner_;
  boost::asio::io_context& context_;
  Socket socket_;
  uint32_t note_size_ = 0;
  std::string note_;
  std::optional<Slots> slots_;
  SharedMemory::Host host_;
  std::optional<Call> call_;
  std::string unsent_;
  bool is_writing_ = false;
  bool has_waited_ = false;  // at the last look, and no note has come since
};

}  // namespace sparsefeed::server
