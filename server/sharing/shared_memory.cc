#include "server/sharing/shared_memory.h"

#include <openssl/rand.h>
#include <pthread.h>
#include <unistd.h>

#include <utility>  // Asio 1.74 needs it and does not include it

#include <bit>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <optional>

#include "base/random.h"
#include "server/log.h"
#include "stream/control_queue.h"

namespace sparsefeed::server {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;
using Unix = asio::local::stream_protocol;
using boost::system::error_code;

// Below this, the notes cost more than a socket's copies do.
constexpr size_t kLeastSharedBytes = size_t{64} << 10;
// Each takes a file descriptor.
constexpr size_t kMostReaders = 256;
// Anyone on the machine can connect, and is a stranger until they show a ticket.
constexpr size_t kMostStrangers = 32;
constexpr size_t kTicketBytes = 16;
constexpr size_t kLargestNote = size_t{1} << 20;
constexpr size_t kLargestFirstNote = 64;

static_assert(std::endian::native == std::endian::little);

}  // namespace

struct SharedMemory::Call {
  std::string ticket;  // empty for a call on the socket
  Host host;           // until a connection has been let in with the ticket
  Handover handover;
};

class SharedMemory::Impl {
 public:
  Impl(size_t most_readers, std::chrono::milliseconds patience);
  ~Impl() { shut_down({}); }

  void shut_down(std::chrono::system_clock::time_point deadline);

  void post(std::function<void()> work) { asio::post(context, std::move(work)); }

  void expect(const std::shared_ptr<Call>& call) {
    const std::lock_guard lock(mutex_);
    unclaimed_.emplace(call->ticket, call);
  }

  // Null for a ticket that is unknown or has been claimed before.
  std::shared_ptr<Call> find(const std::string& ticket, bool claim) {
    const std::lock_guard lock(mutex_);
    const auto found = unclaimed_.find(ticket);
    if (found == unclaimed_.end()) return nullptr;
    return claim ? std::move(unclaimed_.extract(found).mapped()) : found->second;
  }

  // On the thread.
  bool has_room_for_reader() const;
  bool is_closing() const { return !acceptor_.is_open(); }

  const uint64_t name = fresh_seed();
  asio::io_context context{1};

 private:
  void run();
  void watch_for_stalls();
  void accept();
  void welcome(Unix::socket socket);
  void hang_up(bool busy_ones_too);
  std::vector<std::shared_ptr<Reader>> readers(bool with_memory) const;

  const size_t most_readers_;
  const std::chrono::milliseconds patience_;
  std::mutex mutex_;  // guards the one below
  std::map<std::string, std::shared_ptr<Call>> unclaimed_;

  // These belong to the thread.
  Unix::acceptor acceptor_;
  asio::steady_timer pause_{context};
  asio::steady_timer watch_{context};
  std::list<std::weak_ptr<Reader>> readers_;  // oldest first

  std::future<void> thread_;
};

// One connection. Its pending read owns it, as does a call that it carries.
class SharedMemory::Reader final : public Wire, public std::enable_shared_from_this<Reader> {
 public:
  Reader(Impl& owner, Unix::socket socket) : owner_(owner), socket_(std::move(socket)) {}

  bool is_open() const { return socket_.is_open(); }
  bool has_memory() const { return slots_.has_value(); }
  bool is_busy() const { return carried_ || is_writing_; }

  void listen() {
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

  void hang_up() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
    // First, or the call would go on without the memory.
    if (carried_ && carried_->listener) carried_->listener->on_cancel();
    serve(nullptr);
  }

  // A frozen client would keep its call's share of the budget. In gRPC, pings see to that.
  void hang_up_if_stalled() {
    const bool waits = is_writing_ || (carried_ && call_->handover.waits_for_room());
    if (std::exchange(has_waited_, waits) && waits) hang_up();
  }

  void send(const Frame& frame, Then then) override {
    append(frame);
    if (then == Then::kSendMore) return carried_->listener->on_sent(true);
    if (then == Then::kFinish) return finish(0, "");
    owner_.post([this] { flush([this](bool ok) { carried_->listener->on_sent(ok); }); });
  }

  void finish(int code, const std::string& message) override {
    append(ending_frame(code, message));
    owner_.post([this] {
      const std::shared_ptr<Reader> self = carried_->reader;
      carried_.reset();
      flush([this](bool) {
        if (owner_.is_closing()) hang_up();
      });
    });
  }

 private:
  struct Carried {
    std::shared_ptr<Reader> reader;
    asio::executor_work_guard<asio::io_context::executor_type> keep_running;
    std::shared_ptr<Listener> listener;
  };

  void read(asio::mutable_buffer into, std::function<void()> then) {
    asio::async_read(socket_, into,
                     [self = shared_from_this(), then = std::move(then)](error_code error, size_t) {
                       error || !self->is_open() ? self->hang_up() : then();
                     });
  }

  void append(const Frame& frame) {
    const auto size = static_cast<uint32_t>(frame.head.size() + frame.data_bytes());
    unsent_.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(frame.head);
    for (const std::span<const uint8_t> bytes : frame.rest)
      unsent_.append(bytes.begin(), bytes.end());
  }

  void flush(std::function<void(bool ok)> then) {
    is_writing_ = true;
    asio::async_write(
        socket_, asio::buffer(unsent_),
        [self = shared_from_this(), then = std::move(then)](error_code error, size_t) {
          self->is_writing_ = false;
          std::exchange(self->unsent_, {});
          then(!error);
        });
  }

  bool admit(const v1::Note& note) {
    const std::shared_ptr<Call> call = owner_.find(note.ticket(), false);
    if (!call || !call->host || !owner_.has_room_for_reader()) return false;
    try {
      slots_.emplace(socket_.native_handle());
    } catch (const Error& error) {
      log::warn("{}; gRPC carries its data", error.what());
      return false;
    }
    host_ = std::exchange(call->host, nullptr);
    return true;
  }

  bool follow(v1::Note& note) {
    if (!note.method().empty()) return carry(note);
    if (!call_ || call_->ticket != note.ticket()) {
      if (carried_) return false;
      serve(owner_.find(note.ticket(), true));
      if (!call_) return true;  // it has ended meanwhile
    }
    return call_->handover.note_pieces_read(note.pieces_read());
  }

  bool carry(v1::Note& note) {
    if (is_busy()) return false;
    serve(std::make_shared<Call>());
    carried_.emplace(Carried{shared_from_this(), asio::make_work_guard(owner_.context)});
    carried_->listener = host_(note.method(), *this, std::make_unique<Offer>(owner_, call_));
    if (carried_->listener)
      carried_->listener->on_request([&] { return std::move(*note.mutable_request()); });
    return true;
  }

  void serve(const std::shared_ptr<Call>& call) {
    if (const std::shared_ptr<Call> last = std::exchange(call_, call)) last->handover.use(nullptr);
    if (call) call->handover.use(&*slots_);
  }

  Impl& owner_;
  Unix::socket socket_;
  uint32_t note_size_ = 0;
  std::string note_;
  std::optional<Slots> slots_;
  Host host_;
  std::shared_ptr<Call> call_;  // whose data the slots take
  std::optional<Carried> carried_;
  std::string unsent_;  // the carried call's, until it is flushed
  bool is_writing_ = false;
  bool has_waited_ = false;  // at the last look, and no note has come since
};

SharedMemory::Impl::Impl(size_t most_readers, std::chrono::milliseconds patience)
    : most_readers_(most_readers),
      patience_(patience),
      acceptor_(context, Unix::endpoint(fmt::format("{}sparsefeed-{:016x}", '\0', name))) {
  accept();
  watch_for_stalls();
  thread_ = std::async(std::launch::async, [this] { run(); });
}

void SharedMemory::Impl::run() {
  pthread_setname_np(pthread_self(), "sf-share");
  while (!context.stopped()) {
    try {
      const stream::ControlQueue::Helper helper;
      context.run_one();
    } catch (const std::exception& error) {
      log::warn("a client that shares memory could not be served: {}", error.what());
    }
  }
}

void SharedMemory::Impl::watch_for_stalls() {
  watch_.expires_after(patience_);
  watch_.async_wait([this](error_code) {
    if (is_closing()) return;
    watch_for_stalls();
    for (const auto& reader : readers(/*with_memory=*/true)) reader->hang_up_if_stalled();
  });
}

void SharedMemory::Impl::shut_down(std::chrono::system_clock::time_point deadline) {
  if (!thread_.valid()) return;
  post([this] { hang_up(/*busy_ones_too=*/false); });
  thread_.wait_until(deadline);
  post([this] { hang_up(/*busy_ones_too=*/true); });
  thread_.get();
}

bool SharedMemory::Impl::has_room_for_reader() const {
  if (readers(/*with_memory=*/true).size() < most_readers_) return true;
  log::warn("{} clients share memory, the limit; gRPC carries the data of further ones",
            most_readers_);
  return false;
}

void SharedMemory::Impl::accept() {
  acceptor_.async_accept([this](error_code error, Unix::socket socket) {
    if (is_closing()) return;
    if (!error) {
      welcome(std::move(socket));
      return accept();
    }
    // Out of descriptors, most likely, which trying again at once would not cure.
    log::warn("cannot accept a connection for shared memory: {}", error.message());
    pause_.expires_after(100ms);
    pause_.async_wait([this](error_code) { accept(); });
  });
}

void SharedMemory::Impl::welcome(Unix::socket socket) {
  readers_.remove_if(std::mem_fn(&std::weak_ptr<Reader>::expired));
  // The oldest makes room, so that idle connections cannot keep a client out.
  const auto strangers = readers(/*with_memory=*/false);
  if (strangers.size() == kMostStrangers) strangers.front()->hang_up();
  const auto reader = std::make_shared<Reader>(*this, std::move(socket));
  readers_.push_back(reader);
  reader->listen();
}

void SharedMemory::Impl::hang_up(bool busy_ones_too) {
  error_code ignored;
  std::ignore = acceptor_.close(ignored);
  watch_.cancel();
  for (const std::weak_ptr<Reader>& weak : readers_) {
    const std::shared_ptr<Reader> reader = weak.lock();
    if (reader && (busy_ones_too || !reader->is_busy())) reader->hang_up();
  }
}

std::vector<std::shared_ptr<SharedMemory::Reader>> SharedMemory::Impl::readers(
    bool with_memory) const {
  std::vector<std::shared_ptr<Reader>> found;
  for (const std::weak_ptr<Reader>& weak : readers_) {
    const std::shared_ptr<Reader> reader = weak.lock();
    if (reader && reader->is_open() && reader->has_memory() == with_memory) found.push_back(reader);
  }
  return found;
}

SharedMemory::Offer::~Offer() {
  // A put that is still waiting must not keep its batch.
  if (!owner_.find(call_->ticket, true)) owner_.post([call = call_] { call->handover.call_off(); });
}

void SharedMemory::Offer::describe(v1::Opened& opened) const {
  if (call_->ticket.empty()) return;
  v1::SharedMemoryOffer& offer = *opened.mutable_shared_memory();
  offer.set_socket(owner_.name);
  offer.set_user(::geteuid());
  offer.set_ticket(call_->ticket);
}

bool SharedMemory::Offer::wants(const Frame& frame) const {
  return call_->handover.has_slots() && frame.data_bytes() >= kLeastSharedBytes;
}

void SharedMemory::Offer::put(std::span<const Frame> frames, Handover::Done done) {
  frames = frames.first(std::min(frames.size(), Handover::kMostFrames));
  owner_.post([call = call_, leading = std::vector(frames.begin(), frames.end()),
               done = std::move(done)]() mutable {
    call->handover.put(std::move(leading), std::move(done));
  });
}

SharedMemory::SharedMemory(uint64_t limit, std::chrono::milliseconds patience) {
  if (limit < Slots::kBytes) return;
  try {
    impl_ =
        std::make_unique<Impl>(std::min<uint64_t>(limit / Slots::kBytes, kMostReaders), patience);
  } catch (const boost::system::system_error& error) {
    log::warn("cannot listen for clients that share memory: {}; gRPC carries all data",
              error.code().message());
  }
}

SharedMemory::~SharedMemory() = default;

std::unique_ptr<SharedMemory::Offer> SharedMemory::offer(Host host) {
  std::array<uint8_t, kTicketBytes> ticket{};
  if (!impl_ || RAND_bytes(ticket.data(), ticket.size()) != 1) return nullptr;
  const auto call = std::make_shared<Call>();
  call->ticket.assign(ticket.begin(), ticket.end());
  call->host = std::move(host);
  impl_->expect(call);
  return std::make_unique<Offer>(*impl_, call);
}

void SharedMemory::shut_down(std::chrono::system_clock::time_point deadline) {
  if (impl_) impl_->shut_down(deadline);
}

}  // namespace sparsefeed::server
