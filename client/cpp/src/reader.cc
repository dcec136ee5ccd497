#include "reader.h"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <random>

#include "sparsefeed/v1/operations.pb.h"
#include "state.h"

namespace sparsefeed::client::detail {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostSpareBuffers = 4;
constexpr size_t kMostRememberedWarnings = 10'000;
constexpr int kMostReopenings = 3;
constexpr auto kProgressInterval = 10s;
constexpr auto kReportTimeout = 2s;

std::string random_name() {
  std::random_device device;
  return std::to_string(device()) + "-" + std::to_string(device()) + "-" + std::to_string(device());
}

Waits::Seconds thread_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

// Batches give their memory back from any thread, also after the stream has gone.
struct Reader::Buffers {
  std::mutex mutex;
  std::vector<std::vector<uint8_t>> spare;
};

// Runs `action` on an open call, and again after each loss of the server, up to the time limit.
template <class Action>
void Reader::persevere(const Action& action) {
  for (;;) {
    try {
      if (call_ || open()) action();
      return;
    } catch (const Error& error) {
      std::unique_lock lock(mutex_);
      const bool has_new_token = error.code() == Error::Code::kForbidden && call_ &&
                                 connection_->channel.renew_token(call_->token());
      call_.reset();
      if (cancelled_) return;
      if (has_new_token) continue;
      // A full server turns away a new stream for good, but one that is under way may wait.
      was_refused_ =
          error.code() == Error::Code::kLimit && opened_.has_identity() && !call_is_opened_;
      if (error.code() != Error::Code::kUnavailable && !was_refused_) throw;
      if (!failing_since_) failing_since_ = Clock::now();
      const Clock::duration waited = Clock::now() - *failing_since_;
      if (waited >= connection_->options.reconnect_timeout) {
        throw Error(error.code(), std::string(error.what()) + " (gave up after " +
                                      std::to_string(waited / 1s) + " s)");
      }
      cancellation_.wait_for(lock, std::clamp<Clock::duration>(waited / 2, 50ms, 2s),
                             [&] { return cancelled_; });
    }
  }
}

Reader::Reader(std::shared_ptr<Connection> connection, std::string method,
               v1::PositionStreamRequest request, std::optional<uint64_t> limit)
    : connection_(std::move(connection)),
      method_(std::move(method)),
      name_(random_name()),
      request_(std::move(request)),
      limit_(limit),
      buffers_(std::make_shared<Buffers>()) {
  persevere([] {});
}

std::optional<RawBatch> Reader::next() {
  const Clock::time_point start = Clock::now();
  const Waits::Seconds cpu_before = thread_cpu_time();
  std::optional<RawBatch> batch;
  persevere([&] {
    v1::Frame frame;
    while (!frame.has_batch()) {
      if (!read_frame(frame)) return;
    }
    const auto data = take_buffer();
    data->resize(frame.batch().size());
    call_->read_data(frame.batch(), *data);
    v1::Reading& reading = *request_.mutable_reading();
    *reading.mutable_start() = frame.batch().next();
    if (reading.has_limit()) reading.set_limit(reading.limit() - frame.batch().all_items());
    failing_since_.reset();
    was_refused_ = false;
    reopenings_ = 0;
    batch = {std::move(*frame.mutable_batch()), data};
  });
  // Taking the bytes in is this thread's own work, and no wait.
  if (batch) note_wait(Clock::now() - start - (thread_cpu_time() - cpu_before));
  return batch;
}

std::string Reader::state() const { return save_state(request_.reading(), limit_); }

void Reader::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  if (call_) call_->cancel();
  cancellation_.notify_all();
}

// False if the stream has been cancelled.
bool Reader::open() {
  call_is_opened_ = false;
  auto call = std::make_unique<FrameReader>(connection_->channel, method_,
                                            request_.SerializeAsString(), name_);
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
  call_is_opened_ = true;
  *request_.mutable_reading()->mutable_resume() = opened_.identity();
  return true;
}

bool Reader::read_frame(v1::Frame& frame) {
  if (!call_->read(frame)) return false;
  if (warned_.size() == kMostRememberedWarnings) warned_.clear();
  // Each new call for a stream repeats what the last one said.
  if (frame.has_warning() && warned_.insert(frame.warning().message()).second)
    warn(frame.warning().message());
  if (frame.has_progress()) note_progress(frame.progress());
  return true;
}

void Reader::warn(const std::string& message) const {
  if (const auto& on_warning = connection_->options.on_warning) {
    on_warning(message);
  } else {
    std::fprintf(stderr, "sparsefeed: warning: %s\n", message.c_str());
  }
}

void Reader::note_progress(const v1::Progress& progress) {
  // A server that opens the files and then refuses or dies, each time, must still be given up.
  if (failing_since_ && !was_refused_ && reopenings_ < kMostReopenings) {
    failing_since_.reset();
    ++reopenings_;
  }
  if (progress_shown_ && Clock::now() - *progress_shown_ < kProgressInterval) return;
  progress_shown_ = Clock::now();
  std::string line = progress.activity() + ": " + std::to_string(progress.done());
  if (progress.total() > 0) line += " of " + std::to_string(progress.total());
  (line += ' ') += progress.unit();
  // A file's name must not be able to steer the terminal or forge a line.
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, '?');
  warn(line);
}

void Reader::note_wait(Waits::Seconds waited) {
  waits_.add(waited, Clock::now());
  if (const auto warning = waits_.take_warning()) warn(*warning);
  if (opened_.stream_number() == 0 || !waits_.take_report()) return;
  v1::WaitReport report;
  report.set_stream(name_);
  report.set_seconds(waits_.totals().elapsed.count());
  report.set_waited_seconds(waits_.totals().waited.count());
  wait_report_.emplace(connection_->channel, "ReportWait", report.SerializeAsString(),
                       kReportTimeout);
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

bool adopt_changes(const std::shared_ptr<Connection>& connection, const std::string& method,
                   v1::PositionStreamRequest& request) {
  v1::PositionStreamRequest adopting = request;
  adopting.set_adopt_changes(true);
  Reader answer(connection, method, std::move(adopting));
  answer.next();  // its warnings say what changed
  v1::Reading& reading = *request.mutable_reading();
  const auto stage_of = [](const v1::Identity& identity) {
    return identity.settings().contains("stage") ? identity.settings().at("stage") : "";
  };
  const bool is_new = stage_of(answer.opened().identity()) != stage_of(reading.resume());
  *reading.mutable_resume() = answer.opened().identity();
  if (reading.start().window() < answer.opened().first_window()) {
    reading.mutable_start()->set_window(answer.opened().first_window());
    reading.mutable_start()->set_offset(0);
  }
  return is_new;
}

}  // namespace sparsefeed::client::detail
