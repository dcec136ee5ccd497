#include "server/transport/grpc/query_reactors.h"

#include <atomic>

namespace sparsefeed::server {
namespace {

constexpr size_t kLargestQuery = 64 << 10;

class RefusingReactor final : public grpc::ServerGenericBidiReactor {
 public:
  RefusingReactor(const Visit& visit, const grpc::Status& status) {
    visit.note_failure(status);
    Finish(status);
  }

  void OnDone() override { delete this; }
};

class QueryReactor final : public grpc::ServerGenericBidiReactor {
 public:
  QueryReactor(Visit visit, Query query, bool repeated)
      : visit_(std::move(visit)), query_(query), repeated_(repeated) {
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    if (!ok)
      return Finish(repeated_ ? grpc::Status::OK
                              : grpc::Status(grpc::INVALID_ARGUMENT, "the call has no request"));
    try {
      query_(
          take_request(buffer_, kLargestQuery), visit_.daemon, [this](const std::string& response) {
            buffer_ = to_buffer({.head = response});
            repeated_ ? StartWrite(&buffer_) : StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
          });
    } catch (...) {
      const grpc::Status status = status_of(std::current_exception());
      visit_.note_failure(status);
      Finish(status);
    }
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::CANCELLED);
    buffer_.Clear();
    StartRead(&buffer_);
  }

  void OnDone() override { delete this; }

 private:
  const Visit visit_;
  const Query query_;
  const bool repeated_;
  grpc::ByteBuffer buffer_;
  const OpenCalls::Entry entry_ = visit_.watch();
};

}  // namespace

grpc::ServerGenericBidiReactor* refuse_call(const Visit& visit, const grpc::Status& status) {
  return new RefusingReactor(visit, status);
}

grpc::ServerGenericBidiReactor* start_query(Visit visit, Query query, bool repeated) {
  return new QueryReactor(std::move(visit), query, repeated);
}

// Sends the server's health, and then its only change: to NOT_SERVING, when it stops.
class HealthWatches::Reactor final : public grpc::ServerGenericBidiReactor {
 public:
  explicit Reactor(const Visit& visit) : daemon_(visit.daemon), entry_(new auto(visit.watch())) {}

  void start(std::shared_ptr<Reactor> self) {
    self_ = std::move(self);
    StartRead(&buffer_);
  }

  void OnReadDone(bool ok) override {
    if (!ok) return Finish({grpc::INVALID_ARGUMENT, "the call has no request"});
    try {
      request_ = take_request(buffer_, kLargestQuery);
      buffer_ = to_buffer({.head = health_of(request_, daemon_.is_ready())});
      StartWrite(&buffer_);
    } catch (...) {
      Finish(status_of(std::current_exception()));
    }
  }

  void OnWriteDone(bool /*ok*/) override {
    idle_ = true;
    if (cancelled_ || !daemon_.is_ready()) end();
  }

  void OnCancel() override {
    cancelled_ = true;
    end();
  }

  void OnDone() override {
    entry_.reset();
    const std::shared_ptr<Reactor> last = std::move(self_);
  }

  void end() {
    if (!idle_.exchange(false)) return;
    if (cancelled_) return Finish(grpc::Status::CANCELLED);
    buffer_ = to_buffer({.head = health_of(request_, false)});
    StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
  }

 private:
  Daemon& daemon_;
  std::unique_ptr<OpenCalls::Entry> entry_;
  std::shared_ptr<Reactor> self_;  // until gRPC is done with it
  std::string request_;
  grpc::ByteBuffer buffer_;
  std::atomic<bool> idle_ = false;  // whoever clears it ends the call
  std::atomic<bool> cancelled_ = false;
};

grpc::ServerGenericBidiReactor* HealthWatches::start(const Visit& visit) {
  const std::lock_guard lock(mutex_);
  std::erase_if(watches_, [](const auto& watch) { return watch.expired(); });
  if (const size_t most = visit.daemon.settings().engine.max_streams; watches_.size() >= most) {
    return refuse_call(
        visit, {grpc::RESOURCE_EXHAUSTED, fmt::format("{} health watches are open already", most)});
  }
  const auto reactor = std::make_shared<Reactor>(visit);
  reactor->start(reactor);
  watches_.push_back(reactor);
  return reactor.get();
}

void HealthWatches::end_all() {
  std::unique_lock lock(mutex_);
  const auto watches = std::exchange(watches_, {});
  lock.unlock();
  for (const auto& watch : watches) {
    if (const auto reactor = watch.lock()) reactor->end();
  }
}

}  // namespace sparsefeed::server
