#include "reader.h"

#include <algorithm>
#include <cstdio>

namespace sparsefeed::client::detail {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr size_t kMostSpareBuffers = 4;
constexpr size_t kMostRememberedWarnings = 10'000;

}  // namespace

// Batches give their memory back from any thread, also after the stream has gone.
struct Reader::Buffers {
  std::mutex mutex;
  std::vector<std::vector<uint8_t>> spare;
};

// Runs `action` on an open call, and again after each loss of the server, up to the time limit.
template <class Action>
void Reader::persevere(const Action& action) {
  std::optional<Clock::time_point> failing_since;
  for (;;) {
    try {
      if (call_ || open()) action();
      return;
    } catch (const Error& error) {
      std::unique_lock lock(mutex_);
      call_.reset();
      if (cancelled_) return;
      // A server that has just lost a stream may count it against its limits for a while yet.
      const bool crowded = error.code() == Error::Code::kLimit && failing_since;
      if (error.code() != Error::Code::kUnavailable && !crowded) throw;
      if (!failing_since) failing_since = Clock::now();
      const Clock::duration waited = Clock::now() - *failing_since;
      if (waited >= connection_->options.reconnect_timeout) throw;
      cancellation_.wait_for(lock, std::clamp<Clock::duration>(waited / 2, 50ms, 2s),
                             [&] { return cancelled_; });
    }
  }
}

Reader::Reader(std::shared_ptr<Connection> connection, std::string method,
               v1::PositionStreamRequest request)
    : connection_(std::move(connection)),
      method_(std::move(method)),
      request_(std::move(request)),
      buffers_(std::make_shared<Buffers>()) {
  persevere([] {});
}

std::optional<RawBatch> Reader::next() {
  std::optional<RawBatch> batch;
  persevere([&] {
    v1::Frame frame;
    while (!frame.has_batch()) {
      if (!read_frame(frame)) return;
    }
    const auto data = take_buffer();
    data->resize(frame.batch().size());
    for (std::span<uint8_t> rest(*data); !rest.empty();)
      rest = rest.subspan(call_->read_data(rest));
    *request_.mutable_reading()->mutable_start() = frame.batch().next();
    batch = {std::move(*frame.mutable_batch()), data};
  });
  return batch;
}

void Reader::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  if (call_) call_->cancel();
  cancellation_.notify_all();
}

// False if the stream has been cancelled.
bool Reader::open() {
  auto call = std::make_unique<Call>(connection_->channel, method_, request_.SerializeAsString());
  {
    const std::lock_guard lock(mutex_);
    if (cancelled_) return false;
    call_ = std::move(call);
  }
  v1::Frame frame;
  while (!frame.has_opened()) {
    if (!read_frame(frame))
      throw Error(Error::Code::kServer, "the server ended a stream without opening it");
  }
  opened_ = frame.opened();
  *request_.mutable_reading()->mutable_resume() = opened_.identity();
  return true;
}

bool Reader::read_frame(v1::Frame& frame) {
  std::string message;
  if (!call_->read(message)) return false;
  if (!frame.ParseFromString(message))
    throw Error(Error::Code::kServer, "the server sent an invalid frame");
  if (warned_.size() == kMostRememberedWarnings) warned_.clear();
  // Each new call for a stream repeats what the last one said.
  if (frame.has_warning() && warned_.insert(frame.warning().message()).second) {
    if (const auto& warn = connection_->options.on_warning) {
      warn(frame.warning().message());
    } else {
      std::fprintf(stderr, "sparsefeed: warning: %s\n", frame.warning().message().c_str());
    }
  }
  return true;
}

std::shared_ptr<std::vector<uint8_t>> Reader::take_buffer() {
  auto buffer = std::make_unique<std::vector<uint8_t>>();
  if (const std::lock_guard lock(buffers_->mutex); !buffers_->spare.empty()) {
    *buffer = std::move(buffers_->spare.back());
    buffers_->spare.pop_back();
  }
  return {buffer.release(), [buffers = buffers_](std::vector<uint8_t>* used) {
            const std::unique_ptr<std::vector<uint8_t>> owned(used);
            const std::lock_guard lock(buffers->mutex);
            if (buffers->spare.size() < kMostSpareBuffers)
              buffers->spare.push_back(std::move(*owned));
          }};
}

}  // namespace sparsefeed::client::detail
