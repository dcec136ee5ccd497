#include "server/sharing/shared_memory.h"

#include <openssl/rand.h>
#include <pthread.h>
#include <unistd.h>

#include <utility>  // Asio 1.74 needs it and does not include it

#include <atomic>
#include <bit>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "base/random.h"
#include "server/log.h"
#include "server/sharing/slots.h"

namespace sparsefeed::server {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;
using Unix = asio::local::stream_protocol;
using boost::system::error_code;

// Below this, the notes cost more than gRPC's copies do.
constexpr size_t kLeastSharedBytes = size_t{64} << 10;
// Each takes a file descriptor.
constexpr size_t kMostReaders = 256;
// Anyone on the machine can connect, and is a stranger until they show a ticket.
constexpr size_t kMostStrangers = 32;

using Ticket = std::array<uint8_t, 16>;

struct Note {
  Ticket ticket;
  uint64_t pieces_read;
};
static_assert(sizeof(Note) == 24 && std::endian::native == std::endian::little);

}  // namespace

// All but the first two members belong to the thread.
struct SharedMemory::Call {
  // Does the waiting put, if it can be done or never will be.
  void advance() {
    if (!done || (slots != nullptr && pieces_put - pieces_read == Slots::kCount)) return;
    const std::vector<Frame> waiting = std::exchange(frames, {});
    const Offer::Done report = std::exchange(done, nullptr);
    if (slots == nullptr) return report(0, {});

    const size_t offset = Slots::offset_of(pieces_put++);
    uint8_t* const start = slots->bytes().data() + offset;
    uint8_t* end = start;
    for (const Frame& frame : waiting) {
      for (const std::span<const uint8_t> bytes : frame.rest)
        end = std::ranges::copy(bytes, end).out;
    }
    report(waiting.size(), shared_frame(offset, end - start));
  }

  Ticket ticket{};
  std::atomic<bool> is_taken = false;
  const Slots* slots = nullptr;
  uint64_t pieces_put = 0;
  uint64_t pieces_read = 0;
  std::vector<Frame> frames;
  Offer::Done done;
};

class SharedMemory::Impl {
 public:
  explicit Impl(size_t most_readers)
      : most_readers_(most_readers),
        acceptor_(context_, Unix::endpoint(fmt::format("{}sparsefeed-{:016x}", '\0', name))) {
    accept();
    thread_ = std::thread([this] { run(); });
  }

  ~Impl() {
    context_.stop();
    thread_.join();
  }

  std::shared_ptr<Call> open_call() {
    auto call = std::make_shared<Call>();
    if (RAND_bytes(call->ticket.data(), sizeof(Ticket)) != 1) return nullptr;
    const std::lock_guard lock(mutex_);
    unclaimed_.emplace(call->ticket, call);
    return call;
  }

  // Null for a ticket that is unknown or has been claimed before.
  std::shared_ptr<Call> find(const Ticket& ticket, bool claim) {
    const std::lock_guard lock(mutex_);
    const auto found = unclaimed_.find(ticket);
    if (found == unclaimed_.end()) return nullptr;
    return claim ? std::move(unclaimed_.extract(found).mapped()) : found->second;
  }

  void post(std::function<void()> work) { asio::post(context_, std::move(work)); }

  const uint64_t name = fresh_seed();

 private:
  // One connection. Its pending read owns it.
  class Reader : public std::enable_shared_from_this<Reader> {
   public:
    Reader(Impl& owner, Unix::socket socket) : owner_(owner), socket_(std::move(socket)) {}

    bool has_memory() const { return slots_.has_value(); }

    void listen() {
      asio::async_read(socket_, asio::buffer(&note_, sizeof(note_)),
                       [this, self = shared_from_this()](error_code error, size_t) {
                         if (!error && (slots_ ? follow_note() : admit())) return listen();
                         leave_call();
                         if (slots_) --owner_.readers_;
                       });
    }

    void close() {
      error_code ignored;
      std::ignore = socket_.close(ignored);
    }

   private:
    bool admit() {
      if (!owner_.find(note_.ticket, false)) return false;
      if (owner_.readers_ == owner_.most_readers_) {
        log::warn("{} clients share memory, the limit; gRPC carries the data of further ones",
                  owner_.readers_);
        return false;
      }
      try {
        slots_.emplace(socket_.native_handle());
      } catch (const Error& error) {
        log::warn("{}; gRPC carries its data", error.what());
        return false;
      }
      ++owner_.readers_;
      return true;
    }

    bool follow_note() {
      if (!call_ || call_->ticket != note_.ticket) {
        leave_call();
        call_ = owner_.find(note_.ticket, true);
        if (!call_) return true;  // it has ended meanwhile
        call_->slots = &*slots_;
        call_->is_taken = true;
      }
      if (note_.pieces_read < call_->pieces_read || note_.pieces_read > call_->pieces_put)
        return false;
      call_->pieces_read = note_.pieces_read;
      call_->advance();
      return true;
    }

    void leave_call() {
      if (const std::shared_ptr<Call> call = std::exchange(call_, nullptr)) {
        call->is_taken = false;
        call->slots = nullptr;
        call->advance();
      }
    }

    Impl& owner_;
    Unix::socket socket_;
    Note note_{};
    std::optional<Slots> slots_;
    std::shared_ptr<Call> call_;
  };

  void run() {
    pthread_setname_np(pthread_self(), "sf-share");
    context_.run();
  }

  void accept() {
    acceptor_.async_accept([this](error_code error, Unix::socket socket) {
      if (error) {
        // Out of descriptors, most likely, which trying again at once would not cure.
        log::warn("cannot accept a connection for shared memory: {}", error.message());
        pause_.expires_after(100ms);
        return pause_.async_wait([this](error_code) { accept(); });
      }
      accept();
      std::erase_if(strangers_, [](const std::weak_ptr<Reader>& stranger) {
        const auto reader = stranger.lock();
        return !reader || reader->has_memory();
      });
      // The oldest makes room, so that idle connections cannot keep a client out.
      if (strangers_.size() == kMostStrangers) {
        strangers_.front().lock()->close();
        strangers_.pop_front();
      }
      const auto reader = std::make_shared<Reader>(*this, std::move(socket));
      strangers_.push_back(reader);
      reader->listen();
    });
  }

  const size_t most_readers_;
  std::mutex mutex_;  // guards the one below
  std::map<Ticket, std::shared_ptr<Call>> unclaimed_;

  // The rest belongs to the thread.
  asio::io_context context_{1};
  Unix::acceptor acceptor_;
  asio::steady_timer pause_{context_};
  std::deque<std::weak_ptr<Reader>> strangers_;
  size_t readers_ = 0;
  std::thread thread_;
};

SharedMemory::Offer::~Offer() {
  if (owner_.find(call_->ticket, true)) return;
  // A put that is still waiting must not keep its batch.
  owner_.post([call = call_] {
    call->frames.clear();
    call->done = nullptr;
  });
}

void SharedMemory::Offer::describe(v1::SharedMemoryOffer& message) const {
  message.set_socket(owner_.name);
  message.set_user(::geteuid());
  message.set_ticket(std::string(call_->ticket.begin(), call_->ticket.end()));
}

bool SharedMemory::Offer::wants(const Frame& frame) const {
  return call_->is_taken && frame.data_bytes() >= kLeastSharedBytes;
}

void SharedMemory::Offer::put(std::span<const Frame> frames, Done done) {
  static_assert(Frame::kMostDataBytes <= Slots::kBytesEach);
  frames = frames.first(std::min(frames.size(), Slots::kBytesEach / Frame::kMostDataBytes));
  owner_.post([call = call_, fitting = std::vector(frames.begin(), frames.end()),
               done = std::move(done)]() mutable {
    call->frames = std::move(fitting);
    call->done = std::move(done);
    call->advance();
  });
}

SharedMemory::SharedMemory(uint64_t limit) {
  if (limit < Slots::kBytes) return;
  try {
    impl_ = std::make_unique<Impl>(std::min<uint64_t>(limit / Slots::kBytes, kMostReaders));
  } catch (const boost::system::system_error& error) {
    log::warn("cannot listen for clients that share memory: {}; gRPC carries all data",
              error.code().message());
  }
}

SharedMemory::~SharedMemory() = default;

std::unique_ptr<SharedMemory::Offer> SharedMemory::offer() {
  std::shared_ptr<Call> call = impl_ ? impl_->open_call() : nullptr;
  return call ? std::make_unique<Offer>(*impl_, std::move(call)) : nullptr;
}

}  // namespace sparsefeed::server
