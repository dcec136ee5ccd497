#include "stream/scheduler.h"

#include <pthread.h>

#include <utility>  // Asio 1.74 needs it and does not include it

#include <algorithm>
#include <array>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <future>
#include <list>
#include <optional>
#include <thread>
#include <vector>

#include "base/io_watch.h"
#include "stream/control_queue.h"

namespace sparsefeed::stream {
namespace {

namespace asio = boost::asio;
using Clock = IoWatch::Clock;
using namespace std::chrono_literals;

// What a running task is charged until its real cost is known.
constexpr Clock::duration kAssumedTaskTime = 20ms;
constexpr size_t kMostStalledWorkers = 256;

// A submitted job on its way through the pool.
struct Run {
  Scheduler::Submission submission;
  size_t next_part = 0;
  size_t running = 0;
  bool called_off = false;
  Scheduler::Outcome outcome;
};

// A thread that runs what is posted to it.
class Thread {
 public:
  explicit Thread(const char* name)
      : thread_([this, name] {
          pthread_setname_np(pthread_self(), name);
          watch.adopt_this_thread();
          context.run();
        }) {}

  void join() {
    context.stop();
    if (thread_.joinable()) thread_.join();
  }

  asio::io_context context{1};
  IoWatch watch;

 private:
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{context.get_executor()};
  std::thread thread_;
};

}  // namespace

struct Scheduler::Share {
  std::array<std::deque<std::shared_ptr<Run>>, 2> queues;  // by priority
  Clock::duration used{};
  int stalled_workers = 0;
  std::string stalled_on;

  bool idle() const { return queues[0].empty() && queues[1].empty(); }
};

class Scheduler::Impl {
 public:
  Impl(int workers, Clock::duration stall_time) : capacity_(workers), stall_time_(stall_time) {
    asio::post(control_.context, [this] { keep_watch(); });
  }

  bool stop() {
    if (stopped_) return true;
    std::promise<bool> quiet;
    post([&] {
      on_quiet_ = [&](bool clean) { quiet.set_value(clean); };
      capacity_ = 0;
      dispatch();
    });
    const bool clean = quiet.get_future().get();
    stopped_ = true;
    queue_.close();
    control_.join();
    for (Worker& worker : workers_) {
      if (!worker.stalled) worker.thread.join();
    }
    return clean;
  }

  void post(std::function<void()> action) { queue_.post(std::move(action)); }

  Load load() const { return {static_cast<int>(stalled_), worked_}; }

  void submit(const std::shared_ptr<Share>& share, Submission submission) {
    if (!submission.job.needs_worker) {
      return post([run = Run{std::move(submission)}]() mutable {
        if (run.submission.still_wanted()) run.outcome = execute(run.submission.job, 0);
        conclude(run);
      });
    }
    const auto priority = static_cast<size_t>(submission.priority);
    activate(share);
    share->queues[priority].push_back(std::make_shared<Run>(Run{std::move(submission)}));
    post([this] { dispatch(); });
  }

 private:
  struct Worker {
    Thread thread{"sf-worker"};
    std::shared_ptr<Share> share;  // while it has a task
    Run* run = nullptr;            // likewise
    bool stalled = false;
  };

  void activate(const std::shared_ptr<Share>& share) {
    if (std::ranges::find(active_, share) != active_.end()) return;
    // Time spent idle earns no credit.
    share->used = std::max(share->used, clock_);
    active_.push_back(share);
  }

  void dispatch() {
    while (busy_ < capacity_) {
      std::erase_if(active_, [](const auto& share) { return share->idle(); });
      const auto neediest = std::ranges::min_element(active_, {}, [](const auto& share) {
        return std::pair(share->stalled_workers > 0, share->used);
      });
      if (neediest == active_.end() || (*neediest)->stalled_workers > 0) break;
      clock_ = std::max(clock_, (*neediest)->used);
      start_next(std::shared_ptr(*neediest));
    }
    if (on_quiet_ && busy_ == 0) std::exchange(on_quiet_, nullptr)(stalled_ == 0);
  }

  void start_next(const std::shared_ptr<Share>& share) {
    auto& queue = share->queues[share->queues[0].empty() ? 1 : 0];
    const std::shared_ptr<Run> run = queue.front();
    const size_t parts = run->submission.job.parts;
    if (run->outcome.error || !run->submission.still_wanted()) {
      queue.pop_front();
      run->called_off = true;
      if (run->running == 0) conclude(*run);
      return;
    }
    // Number `parts` is the finish, which is queued again once the others are done.
    const size_t part = run->next_part++;
    if (run->next_part >= parts) queue.pop_front();
    ++run->running;
    ++busy_;
    share->used += kAssumedTaskTime;
    Worker& worker = idle_worker();
    worker.share = share;
    worker.run = run.get();
    // It is an idle CPU that is costly to wake. In a busy pool, helping gains nothing.
    const bool helps = busy_ == 1 && std::ranges::all_of(active_, &Share::idle);
    asio::post(worker.thread.context, [this, &worker, run = run, part, helps]() mutable {
      const Clock::time_point start = Clock::now();
      Outcome outcome = execute(run->submission.job, part);
      std::optional<ControlQueue::Helper> helper;
      if (helps) helper.emplace();
      post([this, &worker, run = std::move(run), outcome = std::move(outcome),
            time = Clock::now() - start]() mutable {
        task_done(worker, run, std::move(outcome), time);
      });
    });
  }

  static Outcome execute(const Job& job, size_t part) {
    try {
      if (part == job.parts) return {.product = job.finish()};
      job.run_part(part);
      return {};
    } catch (...) {
      return {.error = std::current_exception()};
    }
  }

  void task_done(Worker& worker, const std::shared_ptr<Run>& run, Outcome outcome,
                 Clock::duration time) {
    const std::shared_ptr<Share> share = std::move(worker.share);
    if (std::exchange(worker.stalled, false)) {
      --stalled_;
      --share->stalled_workers;
    } else {
      --busy_;
      share->used += time - kAssumedTaskTime;
      worked_ += time;
    }
    if (!run->outcome.error) run->outcome = std::move(outcome);
    const size_t parts = run->submission.job.parts;
    if (--run->running == 0) {
      if (run->called_off || run->next_part > parts) {
        conclude(*run);
      } else if (run->next_part == parts) {
        activate(share);
        share->queues[static_cast<size_t>(run->submission.priority)].push_front(run);
      }
    }
    dispatch();
  }

  // What the job holds is let go first, so that `done` sees that memory as free.
  static void conclude(Run& run) {
    run.submission.job = {};
    run.submission.done(std::move(run.outcome));
  }

  // The first idle one, so that light loads stay on few threads and their warm buffers.
  Worker& idle_worker() {
    const auto idle =
        std::ranges::find_if(workers_, [](const Worker& worker) { return !worker.share; });
    return idle != workers_.end() ? *idle : workers_.emplace_back();
  }

  void keep_watch() {
    timer_.expires_after(stall_time_ / 4);
    timer_.async_wait([this](boost::system::error_code error) {
      if (error) return;
      post([this] { look_for_stalls(); });
      keep_watch();
    });
  }

  void look_for_stalls() {
    for (Worker& worker : workers_) {
      if (!worker.share || worker.stalled || (stalled_ >= kMostStalledWorkers && !on_quiet_))
        continue;
      if (const auto file = worker.thread.watch.waiting_since(Clock::now() - stall_time_)) {
        worker.stalled = true;
        --busy_;
        ++stalled_;
        ++worker.share->stalled_workers;
        worker.share->stalled_on = *file;
        worker.run->submission.on_stall(*file);
      }
    }
    for (const auto& share : active_) {
      if (share->stalled_workers == 0) continue;
      for (const auto& queue : share->queues) {
        for (const auto& run : queue) run->submission.on_stall(share->stalled_on);
      }
    }
    dispatch();
  }

  int capacity_;
  const Clock::duration stall_time_;
  bool stopped_ = false;
  Thread control_{"sf-control"};  // for the actions that no other thread helps with
  asio::steady_timer timer_{control_.context};
  // Declared before all that can hold products, which post to it when they are let go.
  ControlQueue queue_{
      [this] { asio::post(control_.context, [this] { queue_.answer_summons(); }); }};
  std::list<Worker> workers_;
  std::vector<std::shared_ptr<Share>> active_;
  Clock::duration clock_{};  // what the neediest share had used when it last got a worker
  int busy_ = 0;             // not counting the stalled
  size_t stalled_ = 0;
  Clock::duration worked_{};
  std::function<void(bool)> on_quiet_;
};

Scheduler::Scheduler(int workers, std::chrono::milliseconds stall_time)
    : impl_(std::make_unique<Impl>(workers, stall_time)) {}

Scheduler::~Scheduler() { stop(); }

bool Scheduler::stop() { return impl_->stop(); }

void Scheduler::post(std::function<void()> action) { impl_->post(std::move(action)); }

Scheduler::Load Scheduler::load() const { return impl_->load(); }

std::shared_ptr<Scheduler::Share> Scheduler::make_share() { return std::make_shared<Share>(); }

void Scheduler::submit(const std::shared_ptr<Share>& share, Submission submission) {
  impl_->submit(share, std::move(submission));
}

}  // namespace sparsefeed::stream
