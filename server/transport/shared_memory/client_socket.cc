#include "server/transport/shared_memory/client_socket.h"

#include <bit>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "server/base/log.h"

namespace sparsefeed::server {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

// For less data than this, the notes cost more than a socket's copies do.
constexpr size_t kLeastSharedBytes = size_t{64} << 10;
constexpr size_t kLargestNote = size_t{1} << 20;
constexpr size_t kLargestFirstNote = 64;

static_assert(std::endian::native == std::endian::little);

}  // namespace

void ClientSocket::listen() {
  read(asio::buffer(&note_size_, sizeof(note_size_)), [this] {
    if (note_size_ > (has_memory() ? kLargestNote : kLargestFirstNote)) return hang_up();
    note_.resize(note_size_);
    read(asio::buffer(note_), [this] {
      has_waited_ = false;
      v1::Note note;
      const bool is_fine = note.ParseFromString(std::exchange(note_, {})) &&
                           (has_memory() ? follow(note) : admit(note));
      is_fine ? listen() : hang_up();
    });
  });
}

void ClientSocket::read(asio::mutable_buffer into, std::function<void()> then) {
  asio::async_read(socket_, into,
                   [self = shared_from_this(), then = std::move(then)](error_code error, size_t) {
                     error || !self->is_open() ? self->hang_up() : then();
                   });
}

bool ClientSocket::admit(const v1::Note& note) {
  const std::shared_ptr<Ticket> ticket = owner_.find(note.ticket(), false);
  if (!ticket || !ticket->handler || !owner_.has_room_for_client()) return false;
  try {
    slots_.emplace(socket_.native_handle());
  } catch (const Error& error) {
    log::warn("{}; gRPC carries its data", error.what());
    return false;
  }
  handler_ = *std::exchange(ticket->handler, std::nullopt);
  return true;
}

bool ClientSocket::follow(v1::Note& note) {
  if (note.method().empty() && note.ticket().empty()) {
    if (!call_) return true;  // the call has ended meanwhile
    if (!call_->slot_writer.note_pieces_read(note.pieces_read())) return false;
    send_waiting();
    return true;
  }
  if (is_busy()) return false;
  if (!note.method().empty()) {
    start_call();
    call_->listener = handler_.start(note.method(), *this);
    if (call_->listener)
      call_->listener->on_request([&] { return std::move(*note.mutable_request()); });
  } else if (const std::shared_ptr<Ticket> ticket = owner_.find(note.ticket(), true)) {
    ticket->accepted_by = weak_from_this();
    ticket->is_accepted = true;
  }
  return true;
}

void ClientSocket::start_call() {
  call_.emplace(Call{shared_from_this(), asio::make_work_guard(context_), SlotWriter(*slots_)});
}

void ClientSocket::adopt(std::shared_ptr<const Ticket> ticket, std::shared_ptr<Listener> listener,
                         const WireOffer::Moved& moved) {
  start_call();
  call_->ticket = std::move(ticket);
  call_->listener = std::move(listener);
  if (!moved(this)) call_.reset();
}

void ClientSocket::hang_up() {
  if (!is_open()) return;
  error_code ignored;
  std::ignore = socket_.close(ignored);
  if (!call_ || !call_->listener) return;
  call_->listener->on_cancel();
  send_waiting();
}

// A frozen client would keep its call's share of the budget. A call that came from gRPC is left to
// gRPC's pings, which can tell a frozen client from a paused one.
void ClientSocket::hang_up_if_stalled() {
  const bool waits = call_ && !call_->ticket && (is_writing_ || !call_->waiting.empty());
  if (std::exchange(has_waited_, waits) && waits) hang_up();
}

void ClientSocket::hang_up_if_refused() {
  if (!handler_.is_admitted()) hang_up();
}

void ClientSocket::send(std::span<const Frame> frames, Then then) {
  if (then == Then::kSendMore) return call_->listener->on_sent(append_whole(frames));
  asio::post(context_, [this, frames, then] {
    call_->waiting = frames;
    call_->then = then;
    send_waiting();
  });
}

void ClientSocket::send_waiting() {
  const std::span<const Frame> frames = call_->waiting;
  if (frames.empty()) return;
  const size_t headers = frames.front().rest.empty() ? 1 : 0;
  // Only the last data of a batch can be small.
  const bool shares = headers < frames.size() && frames[headers].data_bytes() >= kLeastSharedBytes;
  if (is_open() && shares && !call_->slot_writer.has_room()) return;
  call_->waiting = {};
  if (!is_open()) return call_->listener->on_sent(0);

  size_t count = 0;
  if (shares) {
    const SlotWriter::Piece piece = call_->slot_writer.put(frames.subspan(headers));
    append(headers == 1 ? with_first_piece(frames.front(), piece.data) : shared_frame(piece.data));
    count = headers + piece.frames;
  } else {
    count = append_whole(frames);
  }
  if (count == frames.size() && call_->then == Then::kFinish) return end_call({});
  flush([this, count](bool ok) { call_->listener->on_sent(ok ? count : 0); });
}

size_t ClientSocket::append_whole(std::span<const Frame> frames) {
  for (const Frame& frame : frames) append(frame);
  return frames.size();
}

void ClientSocket::append(const Frame& frame) {
  const auto size = static_cast<uint32_t>(frame.head.size() + frame.data_bytes());
  unsent_.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(frame.head);
  for (const std::span<const uint8_t> bytes : frame.rest)
    unsent_.append(bytes.begin(), bytes.end());
}

void ClientSocket::flush(std::function<void(bool ok)> then) {
  is_writing_ = true;
  asio::async_write(socket_, asio::buffer(unsent_),
                    [self = shared_from_this(), then = std::move(then)](error_code error, size_t) {
                      self->is_writing_ = false;
                      std::exchange(self->unsent_, {});
                      then(!error);
                    });
}

void ClientSocket::finish(const CallStatus& status) {
  asio::post(context_, [this, status] { end_call(status); });
}

void ClientSocket::end_call(const CallStatus& status) {
  append(ending_frame(status));
  flush([this](bool) {
    if (owner_.is_closing()) hang_up();
  });
  call_.reset();
}

}  // namespace sparsefeed::server
