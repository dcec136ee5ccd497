#include "stream/scheduler.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <mutex>
#include <thread>

#include "base/io_watch.h"

namespace sparsefeed::stream {
namespace {

using namespace std::chrono_literals;
using Outcome = Scheduler::Outcome;
using Priority = Scheduler::Priority;

struct Nothing final : Product {
  size_t bytes() const override { return 0; }
};

Job job_of(size_t parts, std::function<void(size_t)> run_part) {
  return {parts,
          [run_part = std::move(run_part)](size_t part) {
            run_part(part);
            return WorkState::kDone;
          },
          [] { return std::make_shared<Nothing>(); }};
}

std::future<Outcome> submit(
    Scheduler& scheduler, const std::shared_ptr<Scheduler::Share>& share, const Job& job,
    Priority priority = Priority::kWindow,
    const std::function<bool()>& wanted = [] { return true; }) {
  const auto promise = std::make_shared<std::promise<Outcome>>();
  auto outcome = promise->get_future();
  scheduler.post([=, &scheduler] {
    scheduler.submit(share, {job, priority, wanted,
                             [promise](Outcome result) { promise->set_value(std::move(result)); }});
  });
  return outcome;
}

TEST(Scheduler, PartsRunSideBySideAndBeforeTheFinish) {
  Scheduler scheduler(3, 1h);
  std::latch all_three(3);
  std::array<int, 3> done{};
  Job job = job_of(3, [&](size_t part) {
    all_three.arrive_and_wait();
    done.at(part) = 1;
  });
  job.finish = [&] {
    return std::ranges::count(done, 1) == 3 ? std::make_shared<Nothing>() : nullptr;
  };
  EXPECT_NE(submit(scheduler, Scheduler::make_share(), job).get().product, nullptr);
}

TEST(Scheduler, AFailureOrALossOfInterestSkipsTheRest) {
  Scheduler scheduler(1, 1h);
  std::atomic<int> runs = 0;
  const Job failing = job_of(9, [&](size_t) { throw std::runtime_error(std::to_string(++runs)); });
  EXPECT_NE(submit(scheduler, Scheduler::make_share(), failing).get().error, nullptr);
  EXPECT_EQ(runs, 1);

  const Outcome outcome =
      submit(scheduler, Scheduler::make_share(), job_of(9, [&](size_t) { ++runs; }),
             Priority::kWindow, [&] { return runs < 4; })
          .get();
  EXPECT_TRUE(!outcome.product && !outcome.error);
  EXPECT_EQ(runs, 4);
}

TEST(Scheduler, ALongQueueHoldsUpNeitherAnotherShareNorItsOwnBatches) {
  Scheduler scheduler(1, 1h);
  const auto hog = Scheduler::make_share();
  std::atomic<bool> released = false;
  auto endless = submit(scheduler, hog, job_of(SIZE_MAX - 1, [](size_t) {}), Priority::kWindow,
                        [&] { return !released; });
  EXPECT_NE(submit(scheduler, Scheduler::make_share(), job_of(50, [](size_t) {})).get().product,
            nullptr);
  EXPECT_NE(submit(scheduler, hog, job_of(0, nullptr), Priority::kBatch).get().product, nullptr);
  released = true;
  EXPECT_EQ(endless.get().product, nullptr);
}

TEST(Scheduler, AWorkerStuckOnAFileIsReportedAndReplaced) {
  Scheduler scheduler(1, 20ms);
  std::promise<std::string> reported;
  std::latch mounted(1);
  const std::string name = "nfs/a.binpack";
  std::promise<Outcome> stuck;
  std::once_flag first;
  scheduler.post([&] {
    scheduler.submit(Scheduler::make_share(),
                     {.job = job_of(2,
                                    [&](size_t part) {
                                      if (part > 0) return;
                                      const IoWatch::Scope watched(name);
                                      mounted.wait();
                                    }),
                      .still_wanted = [] { return true; },
                      .done = [&](Outcome outcome) { stuck.set_value(std::move(outcome)); },
                      .on_stall =
                          [&](const std::string& file) {
                            std::call_once(first, [&] { reported.set_value(file); });
                          }});
  });
  EXPECT_EQ(reported.get_future().get(), name);
  EXPECT_NE(submit(scheduler, Scheduler::make_share(), job_of(5, [](size_t) {})).get().product,
            nullptr);
  mounted.count_down();
  EXPECT_NE(stuck.get_future().get().product, nullptr);
  scheduler.stop();
}

TEST(Scheduler, APauseOfTheProcessIsNotBlamedOnAFile) {
  constexpr auto kStallTime = 60ms;
  Scheduler scheduler(1, kStallTime);
  std::latch may_read(1), reading(1), resumed(1), has_read(1);
  const std::string name = "a.binpack";
  Job job = job_of(1, [&](size_t) {
    may_read.wait();
    {
      const IoWatch::Scope watched(name);
      reading.count_down();
      resumed.wait();
    }
    has_read.count_down();
  });
  job.progress = [] { return Progress(); };

  // Progress is reported right after a look at the workers, so the read spans one more look.
  int reports = 0;
  const auto pause_during_the_read = [&](const Progress&) {
    if (++reports == 1) {
      may_read.count_down();
      reading.wait();
      std::this_thread::sleep_for(2 * kStallTime);
    } else if (reports == 2) {
      resumed.count_down();
      has_read.wait();
    }
  };
  std::promise<void> done;
  scheduler.post([&] {
    scheduler.submit(Scheduler::make_share(),
                     {.job = job,
                      .still_wanted = [] { return true; },
                      .done = [&](const Outcome&) { done.set_value(); },
                      .on_stall = [](const std::string& file) { ADD_FAILURE() << file; },
                      .on_progress = pause_during_the_read});
  });
  done.get_future().wait();
  scheduler.stop();
}

}  // namespace
}  // namespace sparsefeed::stream
