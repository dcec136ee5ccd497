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
#include <set>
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
constexpr size_t kMostBlockedWorkers = 256;
constexpr size_t kMostRememberedUsers = 256;
constexpr Clock::duration kPatienceOnStopping = 500ms;

// The worker time that a user, or one of a user's shares, has had beside its rivals.
struct Usage {
  // Time spent idle earns no credit.
  void catch_up(Clock::duration clock) { used = std::max(used, clock); }

  Clock::duration used{};
};

struct User : Usage {
  Clock::duration clock{};  // what the neediest of its shares had used when it last got a worker
  double seconds = 0;
};

// A submitted job on its way through the pool.
struct Run {
  Scheduler::Submission submission;
  std::shared_ptr<Scheduler::Share> share;
  Clock::time_point reported = Clock::now();

  size_t next_part = 0;         // the first that has not begun
  std::deque<size_t> ready;     // unfinished parts; number `parts` is the finish
  std::vector<size_t> waiting;  // those that become ready at the next look
  size_t running = 0;
  size_t parts_done = 0;
  bool is_queued = false;
  bool called_off = false;
  Scheduler::Outcome outcome;

  bool has_task() const { return next_part < submission.job.parts || !ready.empty(); }
};

// What one task came to. The outcome is that of the whole job, if it failed or was finished.
struct Turn {
  WorkState state = WorkState::kDone;
  std::optional<Scheduler::Outcome> outcome;
};

// A lone part goes straight on to the finish, which spares a small call the waking of a worker.
Turn execute(const Job& job, size_t part) {
  try {
    if (part < job.parts) {
      const WorkState state = job.run_part(part);
      if (state != WorkState::kDone || job.parts > 1) return {state};
    }
    return {.outcome = Scheduler::Outcome{.product = job.finish()}};
  } catch (...) {
    return {.outcome = Scheduler::Outcome{.error = std::current_exception()}};
  }
}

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

struct Scheduler::Share : Usage {
  std::shared_ptr<Account> account;
  std::shared_ptr<User> user;                              // from its first job on
  std::array<std::deque<std::shared_ptr<Run>>, 2> queues;  // by priority
  int running = 0;
  int stalled_workers = 0;
  std::string stalled_on;

  bool idle() const { return queues[0].empty() && queues[1].empty(); }

  void charge(Clock::duration time) {
    used += time;
    user->used += time;
  }
};

class Scheduler::Impl {
 public:
  Impl(int workers, Clock::duration stall_time) : capacity_(workers), stall_time_(stall_time) {
    asio::post(control_.context, [this] { keep_watch(); });
  }

  // A worker that `stop` gave up on still uses its job.
  ~Impl() {
    for (Worker& worker : workers_) worker.thread.join();
    // A queued run and its share hold each other.
    for (const auto& share : active_) share->queues = {};
  }

  bool stop() {
    if (stopped_) return true;
    std::promise<bool> quiet;
    post([&] {
      on_quiet_ = [&](bool clean) { quiet.set_value(clean); };
      give_up_at_ = Clock::now() + kPatienceOnStopping;
      capacity_ = 0;
      dispatch();
    });
    const bool clean = quiet.get_future().get();
    stopped_ = true;
    queue_.close();
    control_.join();
    for (Worker& worker : workers_) {
      if (worker.state == Worker::State::kWorking) worker.thread.join();
    }
    return clean;
  }

  void post(std::function<void()> action) { queue_.post(std::move(action)); }

  Load load() const {
    Load load{stalled_, worked_};
    for (const auto& [name, user] : users_) load.seconds_by_user[name] = user->seconds;
    return load;
  }

  void submit(const std::shared_ptr<Share>& share, Submission submission) {
    if (!submission.job.needs_worker) {
      return post([submission = std::move(submission)]() mutable {
        const bool is_wanted = submission.still_wanted();
        conclude(submission, is_wanted ? *execute(submission.job, 0).outcome : Outcome());
      });
    }
    if (!share->user) share->user = user_named(share->account->user);
    const auto run = std::make_shared<Run>(Run{std::move(submission), share});
    if (run->submission.job.parts == 0) run->ready.push_back(0);
    if (run->submission.job.progress) watched_.insert(run);
    enqueue(run, false);
    post([this] { dispatch(); });
  }

 private:
  struct Worker {
    enum class State : uint8_t {
      kWorking,  // or idle
      kBlocked,  // on a file, for long enough that another may have its place
      kStalled,  // for long enough to tell its stream
    };

    Thread thread{"sf-worker"};
    std::shared_ptr<Run> run;  // while it has a task
    State state = State::kWorking;
  };

  std::shared_ptr<User> user_named(const std::string& name) {
    if (const auto known = users_.find(name); known != users_.end()) return known->second;
    if (users_.size() >= kMostRememberedUsers)
      std::erase_if(users_, [](const auto& entry) { return entry.second.use_count() == 1; });
    return users_[name] = std::make_shared<User>();
  }

  void enqueue(const std::shared_ptr<Run>& run, bool first) {
    if (std::exchange(run->is_queued, true)) return;
    const std::shared_ptr<Share> share = run->share;
    auto& queue = share->queues[static_cast<size_t>(run->submission.priority)];
    queue.insert(first ? queue.begin() : queue.end(), run);
    if (std::ranges::find(active_, share) != active_.end()) return;
    share->user->catch_up(clock_);
    share->catch_up(share->user->clock);
    active_.push_back(share);
  }

  bool is_held_back(const Share& share) const {
    return share.stalled_workers > 0 || share.running >= capacity_;
  }

  void dispatch() {
    while (busy_ < capacity_) {
      std::erase_if(active_, [](const auto& share) { return share->idle(); });
      const auto neediest = std::ranges::min_element(active_, {}, [this](const auto& share) {
        return std::tuple(is_held_back(*share), share->user->used, share->used);
      });
      if (neediest == active_.end() || is_held_back(**neediest)) break;
      User& user = *(*neediest)->user;
      clock_ = std::max(clock_, user.used);
      user.clock = std::max(user.clock, (*neediest)->used);
      start_next(std::shared_ptr(*neediest));
    }
    if (on_quiet_ && busy_ == 0 && (blocked_ == 0 || Clock::now() >= give_up_at_))
      std::exchange(on_quiet_, nullptr)(blocked_ == 0);
  }

  void start_next(const std::shared_ptr<Share>& share) {
    auto& queue = share->queues[share->queues[0].empty() ? 1 : 0];
    const std::shared_ptr<Run> run = queue.front();
    if (run->outcome.error || !run->submission.still_wanted()) {
      queue.pop_front();
      run->called_off = true;
      if (run->running == 0) end(run);
      return;
    }

    // Parts that have begun go first, so that few hold their memory at a time.
    size_t part = 0;
    if (run->ready.empty()) {
      part = run->next_part++;
    } else {
      part = run->ready.front();
      run->ready.pop_front();
    }
    run->is_queued = run->has_task();
    if (!run->is_queued) queue.pop_front();
    ++run->running;
    ++share->running;
    ++busy_;
    share->charge(kAssumedTaskTime);

    Worker& worker = idle_worker();
    worker.run = run;
    // It is an idle CPU that is costly to wake. In a busy pool, helping gains nothing.
    const bool helps = busy_ == 1 && std::ranges::all_of(active_, &Share::idle);
    asio::post(worker.thread.context, [this, &worker, &job = run->submission.job, part, helps] {
      const Clock::time_point start = Clock::now();
      Turn turn = execute(job, part);
      std::optional<ControlQueue::Helper> helper;
      if (helps) helper.emplace();
      post([this, &worker, part, turn = std::move(turn), time = Clock::now() - start]() mutable {
        task_done(worker, part, std::move(turn), time);
      });
    });
  }

  void task_done(Worker& worker, size_t part, Turn turn, Clock::duration time) {
    const std::shared_ptr<Run> run = std::move(worker.run);
    Share& share = *run->share;
    --run->running;
    --share.running;
    const Worker::State state = std::exchange(worker.state, Worker::State::kWorking);
    if (state == Worker::State::kWorking) {
      --busy_;
    } else {
      --blocked_;
    }
    if (state == Worker::State::kStalled) {
      --stalled_;
      --share.stalled_workers;
    } else {
      const double seconds = std::chrono::duration<double>(time).count();
      share.charge(time - kAssumedTaskTime);
      share.user->seconds += seconds;
      share.account->worker_seconds += seconds;
      worked_ += time;
    }

    if (turn.outcome && !run->outcome.error) run->outcome = std::move(*turn.outcome);
    if (run->called_off) {
      if (run->running == 0) end(run);
    } else if (turn.outcome && !run->outcome.error) {
      end(run);
    } else if (turn.state == WorkState::kWaiting) {
      run->waiting.push_back(part);
      watched_.insert(run);
    } else {
      if (turn.state == WorkState::kUnfinished) {
        run->ready.push_back(part);
      } else if (!turn.outcome && ++run->parts_done == run->submission.job.parts) {
        run->ready.push_back(run->parts_done);
      }
      // A failure is taken from the queue too, which calls off the other parts.
      if (run->has_task() || run->outcome.error) enqueue(run, true);
    }
    dispatch();
  }

  void end(const std::shared_ptr<Run>& run) {
    watched_.erase(run);
    conclude(run->submission, std::move(run->outcome));
  }

  // What the job holds is let go first, so that `done` sees that memory as free.
  static void conclude(Submission& submission, Outcome outcome) {
    submission.job = {};
    submission.done(std::move(outcome));
  }

  // The first idle one, so that light loads stay on few threads and their warm buffers.
  Worker& idle_worker() {
    const auto idle =
        std::ranges::find_if(workers_, [](const Worker& worker) { return !worker.run; });
    return idle != workers_.end() ? *idle : workers_.emplace_back();
  }

  void keep_watch() {
    timer_.expires_after(std::clamp<Clock::duration>(stall_time_ / 24, 1ms, 125ms));
    timer_.async_wait([this](boost::system::error_code error) {
      if (error) return;
      post([this] {
        look_at_workers();
        look_at_runs();
        dispatch();
      });
      keep_watch();
    });
  }

  void look_at_workers() {
    const Clock::time_point now = Clock::now();
    // After a pause of the whole process (Ctrl-Z, a frozen container), every read looks old.
    if (now - std::exchange(last_look_, now) > stall_time_ / 2) awake_since_ = now;
    const Clock::duration patience = std::min<Clock::duration>(stall_time_ / 12, 250ms);
    for (Worker& worker : workers_) {
      if (!worker.run) continue;
      const IoWatch& watch = worker.thread.watch;
      if (worker.state == Worker::State::kWorking &&
          (blocked_ < kMostBlockedWorkers || on_quiet_) && watch.waiting_since(now - patience)) {
        worker.state = Worker::State::kBlocked;
        --busy_;
        ++blocked_;
      }
      if (worker.state != Worker::State::kBlocked || now - awake_since_ < stall_time_) continue;
      if (const auto file = watch.waiting_since(now - stall_time_)) {
        worker.state = Worker::State::kStalled;
        ++stalled_;
        ++worker.run->share->stalled_workers;
        worker.run->share->stalled_on = *file;
        worker.run->submission.on_stall(*file);
      }
    }
    for (const auto& share : active_) {
      if (share->stalled_workers == 0) continue;
      for (const auto& queue : share->queues) {
        for (const auto& run : queue) run->submission.on_stall(share->stalled_on);
      }
    }
  }

  void look_at_runs() {
    const Clock::time_point now = Clock::now();
    for (const std::shared_ptr<Run>& run : watched_) {
      if (run->called_off) continue;
      std::ranges::copy(std::exchange(run->waiting, {}), std::back_inserter(run->ready));
      if (run->has_task()) enqueue(run, true);
      const Job& job = run->submission.job;
      if (!job.progress || now - run->reported < stall_time_ / 3) continue;
      run->reported = now;
      run->submission.on_progress(job.progress());
    }
  }

  int capacity_;
  const Clock::duration stall_time_;
  Clock::time_point last_look_ = Clock::now();
  Clock::time_point awake_since_ = last_look_;
  bool stopped_ = false;

  Thread control_{"sf-control"};  // for the actions that no other thread helps with
  asio::steady_timer timer_{control_.context};
  // Declared before all that can hold products, which post to it when they are let go.
  ControlQueue queue_{
      [this] { asio::post(control_.context, [this] { queue_.answer_summons(); }); }};
  std::list<Worker> workers_;
  std::map<std::string, std::shared_ptr<User>> users_;
  std::vector<std::shared_ptr<Share>> active_;
  std::set<std::shared_ptr<Run>> watched_;  // those that can tell their progress, or have waited
  Clock::duration clock_{};  // what the neediest user had used when it last got a worker
  int busy_ = 0;             // not counting the blocked
  size_t blocked_ = 0;       // counting the stalled
  int stalled_ = 0;
  Clock::duration worked_{};
  std::function<void(bool)> on_quiet_;
  Clock::time_point give_up_at_;
};

Scheduler::Scheduler(int workers, std::chrono::milliseconds stall_time)
    : impl_(std::make_unique<Impl>(workers, stall_time)) {}

Scheduler::~Scheduler() { stop(); }

bool Scheduler::stop() { return impl_->stop(); }

void Scheduler::post(std::function<void()> action) { impl_->post(std::move(action)); }

Scheduler::Load Scheduler::load() const { return impl_->load(); }

std::shared_ptr<Scheduler::Share> Scheduler::make_share(std::shared_ptr<Account> account) {
  auto share = std::make_shared<Share>();
  share->account = std::move(account);
  return share;
}

void Scheduler::submit(const std::shared_ptr<Share>& share, Submission submission) {
  impl_->submit(share, std::move(submission));
}

}  // namespace sparsefeed::stream
