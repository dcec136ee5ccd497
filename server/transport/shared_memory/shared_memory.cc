#include "server/transport/shared_memory/shared_memory.h"

#include <openssl/rand.h>
#include <pthread.h>
#include <unistd.h>

#include <utility>  // Asio 1.74 needs it and does not include it

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <future>
#include <list>
#include <map>
#include <mutex>

#include "base/random.h"
#include "server/base/log.h"
#include "server/transport/shared_memory/client_socket.h"
#include "stream/control_queue.h"

namespace sparsefeed::server {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;
using Unix = asio::local::stream_protocol;
using boost::system::error_code;

// Each takes a file descriptor.
constexpr size_t kMostReaders = 256;
// Anyone on the machine can connect, and is a stranger until they show a ticket.
constexpr size_t kMostStrangers = 32;
constexpr size_t kTicketBytes = 16;

}  // namespace

class SharedMemory::Impl final : public Reader::Owner {
 public:
  Impl(size_t most_readers, std::chrono::milliseconds patience);
  ~Impl() override { shut_down({}); }

  void shut_down(std::chrono::system_clock::time_point deadline);

  void post(std::function<void()> work) { asio::post(context, std::move(work)); }

  void expect(const std::shared_ptr<Ticket>& ticket) {
    const std::lock_guard lock(mutex_);
    unclaimed_.emplace(ticket->secret, ticket);
  }

  std::shared_ptr<Ticket> find(const std::string& secret, bool claim) override {
    const std::lock_guard lock(mutex_);
    const auto found = unclaimed_.find(secret);
    if (found == unclaimed_.end()) return nullptr;
    return claim ? std::move(unclaimed_.extract(found).mapped()) : found->second;
  }

  // On the thread.
  void hang_up_on_refused() const {
    for (const auto& reader : readers(/*with_memory=*/true)) reader->hang_up_if_refused();
  }
  bool has_room_for_reader() const override;
  bool is_closing() const override { return !acceptor_.is_open(); }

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
  std::map<std::string, std::shared_ptr<Ticket>> unclaimed_;

  // These belong to the thread.
  Unix::acceptor acceptor_;
  asio::steady_timer pause_{context};
  asio::steady_timer watch_{context};
  std::list<std::weak_ptr<Reader>> readers_;  // oldest first

  std::future<void> thread_;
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
  const auto reader = std::make_shared<Reader>(*this, context, std::move(socket));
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

std::vector<std::shared_ptr<Reader>> SharedMemory::Impl::readers(bool with_memory) const {
  std::vector<std::shared_ptr<Reader>> found;
  for (const std::weak_ptr<Reader>& weak : readers_) {
    const std::shared_ptr<Reader> reader = weak.lock();
    if (reader && reader->is_open() && reader->has_memory() == with_memory) found.push_back(reader);
  }
  return found;
}

SharedMemory::Offer::~Offer() { owner_.find(ticket_->secret, true); }

void SharedMemory::Offer::describe(v1::Opened& opened) const {
  v1::SharedMemoryOffer& offer = *opened.mutable_shared_memory();
  offer.set_socket(owner_.name);
  offer.set_user(::geteuid());
  offer.set_ticket(ticket_->secret);
}

bool SharedMemory::Offer::is_taken_up() const { return ticket_->is_taken_up; }

void SharedMemory::Offer::move(std::shared_ptr<Wire::Listener> listener, Moved moved) {
  ticket_->is_taken_up = false;
  owner_.post([ticket = ticket_, listener = std::move(listener), moved = std::move(moved)] {
    const std::shared_ptr<Reader> reader = ticket->taker.lock();
    if (reader && reader->is_open() && !reader->is_busy()) {
      reader->adopt(ticket, listener, moved);
    } else {
      moved(nullptr);
    }
  });
}

void SharedMemory::Offer::break_off() {
  owner_.post([ticket = ticket_] {
    const std::shared_ptr<Reader> reader = ticket->taker.lock();
    if (reader && reader->carries(*ticket)) reader->hang_up();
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
  std::array<uint8_t, kTicketBytes> secret{};
  if (!impl_ || RAND_bytes(secret.data(), secret.size()) != 1) return nullptr;
  const auto ticket = std::make_shared<Ticket>();
  ticket->secret.assign(secret.begin(), secret.end());
  ticket->host = std::move(host);
  impl_->expect(ticket);
  return std::make_unique<Offer>(*impl_, ticket);
}

void SharedMemory::hang_up_on_refused() {
  if (impl_) impl_->post([this] { impl_->hang_up_on_refused(); });
}

void SharedMemory::shut_down(std::chrono::system_clock::time_point deadline) {
  if (impl_) impl_->shut_down(deadline);
}

}  // namespace sparsefeed::server
