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

#include "base/arithmetic.h"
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

// Anyone on the machine can connect. One connection in this many is for those that have not shown
// a ticket yet.
constexpr size_t kConnectionsPerUnidentified = 9;
constexpr size_t kTicketBytes = 16;

}  // namespace

class SharedMemory::Impl final : public ClientSocket::Owner {
 public:
  explicit Impl(const Options& options);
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

  // These three run on the thread.
  void hang_up_on_refused() const {
    for (const auto& client : open_sockets(/*with_memory=*/true)) client->hang_up_if_refused();
  }
  bool has_room_for_client() const override;
  bool is_closing() const override { return !acceptor_.is_open(); }

  const uint64_t name = fresh_seed();
  asio::io_context context{1};

 private:
  void run();
  void watch_for_stalls();
  void accept();
  void add_client(Unix::socket socket);
  void hang_up(bool busy_ones_too);
  std::vector<std::shared_ptr<ClientSocket>> open_sockets(bool with_memory) const;

  const size_t most_unidentified_;
  const size_t most_clients_;
  const std::chrono::milliseconds patience_;
  std::mutex mutex_;  // guards the one below
  std::map<std::string, std::shared_ptr<Ticket>> unclaimed_;

  // These belong to the thread.
  Unix::acceptor acceptor_;
  asio::steady_timer pause_{context};
  asio::steady_timer stall_timer_{context};
  std::list<std::weak_ptr<ClientSocket>> sockets_;  // oldest first

  std::future<void> thread_;
};

SharedMemory::Impl::Impl(const Options& options)
    : most_unidentified_(divide_up(options.connections, kConnectionsPerUnidentified)),
      most_clients_(std::min<uint64_t>(options.bytes / Slots::kBytes,
                                       options.connections - most_unidentified_)),
      patience_(options.patience),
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
  stall_timer_.expires_after(patience_);
  stall_timer_.async_wait([this](error_code) {
    if (is_closing()) return;
    watch_for_stalls();
    for (const auto& client : open_sockets(/*with_memory=*/true)) client->hang_up_if_stalled();
  });
}

void SharedMemory::Impl::shut_down(std::chrono::system_clock::time_point deadline) {
  if (!thread_.valid()) return;
  post([this] { hang_up(/*busy_ones_too=*/false); });
  thread_.wait_until(deadline);
  post([this] { hang_up(/*busy_ones_too=*/true); });
  thread_.get();
}

bool SharedMemory::Impl::has_room_for_client() const {
  if (open_sockets(/*with_memory=*/true).size() < most_clients_) return true;
  log::warn("{} clients share memory, the limit; gRPC carries the data of further ones",
            most_clients_);
  return false;
}

void SharedMemory::Impl::accept() {
  acceptor_.async_accept([this](error_code error, Unix::socket socket) {
    if (is_closing()) return;
    if (!error) {
      accept();
      return add_client(std::move(socket));
    }
    // Most likely the descriptors are used up, which trying again at once would not cure.
    log::warn("cannot accept a connection for shared memory: {}", error.message());
    pause_.expires_after(100ms);
    pause_.async_wait([this](error_code) { accept(); });
  });
}

void SharedMemory::Impl::add_client(Unix::socket socket) {
  sockets_.remove_if(std::mem_fn(&std::weak_ptr<ClientSocket>::expired));
  // The oldest connection without a ticket makes room, so that idle connections cannot keep a
  // client out.
  const auto unidentified = open_sockets(/*with_memory=*/false);
  if (unidentified.size() == most_unidentified_) unidentified.front()->hang_up();
  const auto client = std::make_shared<ClientSocket>(*this, context, std::move(socket));
  sockets_.push_back(client);
  client->listen();
}

void SharedMemory::Impl::hang_up(bool busy_ones_too) {
  error_code ignored;
  std::ignore = acceptor_.close(ignored);
  stall_timer_.cancel();
  for (const std::weak_ptr<ClientSocket>& weak : sockets_) {
    const std::shared_ptr<ClientSocket> client = weak.lock();
    if (client && (busy_ones_too || !client->is_busy())) client->hang_up();
  }
}

std::vector<std::shared_ptr<ClientSocket>> SharedMemory::Impl::open_sockets(
    bool with_memory) const {
  std::vector<std::shared_ptr<ClientSocket>> found;
  for (const std::weak_ptr<ClientSocket>& weak : sockets_) {
    const std::shared_ptr<ClientSocket> client = weak.lock();
    if (client && client->is_open() && client->has_memory() == with_memory) found.push_back(client);
  }
  return found;
}

class SharedMemory::Offer final : public WireOffer {
 public:
  Offer(Impl& owner, std::shared_ptr<Ticket> ticket) : owner_(owner), ticket_(std::move(ticket)) {
    owner_.expect(ticket_);
  }
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  ~Offer() override { owner_.find(ticket_->secret, /*claim=*/true); }

  void describe(v1::Opened& opened) const override {
    v1::SharedMemoryOffer& offer = *opened.mutable_shared_memory();
    offer.set_socket(owner_.name);
    offer.set_user(::geteuid());
    offer.set_ticket(ticket_->secret);
  }

  bool is_accepted() const override { return ticket_->is_accepted; }

  void move(std::shared_ptr<Wire::Listener> listener, Moved moved) override {
    ticket_->is_accepted = false;
    owner_.post([ticket = ticket_, listener = std::move(listener), moved = std::move(moved)] {
      const std::shared_ptr<ClientSocket> client = ticket->accepted_by.lock();
      if (client && client->is_open() && !client->is_busy()) {
        client->adopt(ticket, listener, moved);
      } else {
        moved(nullptr);
      }
    });
  }

  void break_off() override {
    owner_.post([ticket = ticket_] {
      const std::shared_ptr<ClientSocket> client = ticket->accepted_by.lock();
      if (client && client->carries(*ticket)) client->hang_up();
    });
  }

 private:
  Impl& owner_;
  const std::shared_ptr<Ticket> ticket_;
};

SharedMemory::SharedMemory(const Options& options) {
  if (options.bytes < Slots::kBytes || options.connections < 2) return;
  try {
    impl_ = std::make_unique<Impl>(options);
  } catch (const boost::system::system_error& error) {
    log::warn("cannot listen for clients that share memory: {}; gRPC carries all data",
              error.code().message());
  }
}

SharedMemory::~SharedMemory() = default;

std::unique_ptr<WireOffer> SharedMemory::offer(CallHandler handler) {
  std::array<uint8_t, kTicketBytes> secret{};
  if (!impl_ || RAND_bytes(secret.data(), secret.size()) != 1) return nullptr;
  const auto ticket = std::make_shared<Ticket>();
  ticket->secret.assign(secret.begin(), secret.end());
  ticket->handler = std::move(handler);
  return std::make_unique<Offer>(*impl_, ticket);
}

void SharedMemory::hang_up_on_refused() {
  if (impl_) impl_->post([this] { impl_->hang_up_on_refused(); });
}

void SharedMemory::shut_down(std::chrono::system_clock::time_point deadline) {
  if (impl_) impl_->shut_down(deadline);
}

}  // namespace sparsefeed::server
