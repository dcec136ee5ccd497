#include "stream/engine.h"

#include <atomic>
#include <map>

#include "base/resources.h"
#include "stream/stream.h"

namespace sparsefeed::stream {
namespace {

constexpr uint64_t kLeastMemory = uint64_t{1} << 20;

}  // namespace

Engine::Options Engine::Options::defaults() {
  return {.workers = std::min(usable_cpus(), kMaxWorkers), .memory_bytes = usable_memory() / 2};
}

void Engine::Options::validate() const {
  if (workers < 1 || workers > kMaxWorkers) {
    fail(ErrorKind::kInvalidArgument, "workers is {}; it must be from 1 to {}", workers,
         kMaxWorkers);
  }
  if (memory_bytes < kLeastMemory) {
    fail(ErrorKind::kInvalidArgument, "the memory budget is {} bytes; give a unit, as in 4GiB",
         memory_bytes);
  }
  if (max_streams == 0)
    fail(ErrorKind::kInvalidArgument, "the limit on streams must be at least 1");
}

struct Engine::Impl {
  class Handle final : public Subscription {
   public:
    Handle(Impl& engine, uint64_t id) : engine_(engine), id_(id) {}
    ~Handle() override {
      engine_.scheduler.post([&engine = engine_, id = id_] { engine.streams.erase(id); });
    }

    void request_event() override {
      engine_.scheduler.post(
          [&engine = engine_, id = id_] { engine.streams.at(id)->request_event(); });
    }

   private:
    Impl& engine_;
    uint64_t id_;
  };

  explicit Impl(const Options& given) : options(given) {}

  void open(uint64_t id, Spec spec, Listener listener, std::shared_ptr<Account> account) {
    const auto stream = std::make_shared<Stream>(
        Commons{scheduler, cache, admission, counters, held_orders, options.workers},
        std::move(spec), std::move(listener), std::move(account));
    streams.emplace(id, stream);
    if (refusal) {
      stream->abort(refusal);
    } else if (streams.size() > options.max_streams) {
      stream->abort(std::make_exception_ptr(
          Error(ErrorKind::kLimit,
                fmt::format(
                    "the server is at its limit of {} streams; close some, or raise --max-streams",
                    options.max_streams))));
    } else {
      stream->open();
    }
  }

  const Options options;
  std::atomic<uint64_t> next_id = 0;
  Scheduler scheduler{options.workers, options.stall_time};
  // The rest belongs to the control queue.
  Cache cache{scheduler, options.memory_bytes};
  Admission admission{options.memory_bytes};
  Counters counters;
  HeldOrders held_orders;
  std::exception_ptr refusal;
  std::map<uint64_t, std::shared_ptr<Stream>> streams;
};

Engine::Engine(const Options& options) {
  options.validate();
  impl_ = std::make_unique<Impl>(options);
}

Engine::~Engine() { stop(); }

const Engine::Options& Engine::options() const { return impl_->options; }

std::unique_ptr<Engine::Subscription> Engine::open(Spec spec, Listener listener,
                                                   std::shared_ptr<Account> account) {
  const uint64_t id = impl_->next_id++;
  impl_->scheduler.post([&engine = *impl_, id, spec = std::move(spec),
                         listener = std::move(listener), account = std::move(account)]() mutable {
    engine.open(id, std::move(spec), std::move(listener), std::move(account));
  });
  return std::make_unique<Impl::Handle>(*impl_, id);
}

void Engine::look_for_idle_streams(std::chrono::steady_clock::time_point now) {
  impl_->scheduler.post([&engine = *impl_, now] {
    for (const auto& [id, stream] : engine.streams) {
      Account& account = *stream->account();
      if (std::exchange(account.was_read, false) || stream->is_awaited()) account.last_read = now;
    }
    for (const auto& [id, stream] : engine.streams)
      stream->set_idle(now - stream->account()->last_read >= engine.options.idle_time);
    for (auto& [key, held] : engine.held_orders) --held.second;
    std::erase_if(engine.held_orders, [](const auto& entry) { return entry.second.second == 0; });
  });
}

void Engine::status(std::function<void(Status)> callback) {
  impl_->scheduler.post([&engine = *impl_, callback = std::move(callback)] {
    const Scheduler::Load load = engine.scheduler.load();
    Status status{.streams = engine.streams.size(),
                  .windows_computed = engine.counters.windows_computed,
                  .batches_built = engine.counters.batches_built,
                  .batches_delivered = engine.counters.batches_delivered,
                  .reserved_bytes = engine.admission.reserved(),
                  .cached_bytes = engine.cache.bytes(),
                  .bytes_in_use = engine.cache.bytes_in_use(),
                  .window_hits = engine.counters.window_hits,
                  .batch_hits = engine.counters.batch_hits,
                  .stalled_workers = load.stalled,
                  .worker_seconds = load.worked.count(),
                  .reserved_by_account = engine.admission.reserved_by_account()};
    for (const auto& [user, seconds] : load.seconds_by_user)
      status.users[user].worker_seconds = seconds;
    for (const auto& [account, bytes] : status.reserved_by_account)
      status.users[account->user].reserved_bytes += bytes;
    callback(std::move(status));
  });
}

void Engine::survey(std::string key, SurveyCallback callback) {
  impl_->scheduler.post([&engine = *impl_, key = std::move(key), callback = std::move(callback)] {
    for (const auto& [id, stream] : engine.streams) {
      std::optional<Job> job = stream->survey_job(key);
      if (!job) continue;
      // A failure is the stream's own to report, when it gets to that data.
      return engine.scheduler.submit(
          Scheduler::make_share(std::make_shared<Account>("(status page)")),
          {.job = std::move(*job),
           .still_wanted = [] { return true; },
           .done =
               [callback](const Scheduler::Outcome& outcome) {
                 callback(std::static_pointer_cast<const Survey>(outcome.product));
               }});
    }
    callback(nullptr);
  });
}

void Engine::drain(const Error& reason) {
  impl_->scheduler.post([&engine = *impl_, error = std::make_exception_ptr(reason)] {
    engine.refusal = error;
    for (const auto& [id, stream] : engine.streams) stream->abort(error);
  });
}

bool Engine::stop() { return impl_->scheduler.stop(); }

}  // namespace sparsefeed::stream
