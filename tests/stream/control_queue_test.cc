#include "stream/control_queue.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

namespace sparsefeed::stream {
namespace {

class Control : public ::testing::Test {
 protected:
  void post(int number) {
    queue->post([this, number] { done.push_back(number); });
  }

  std::vector<int> done;
  std::atomic<int> summonses = 0;
  std::optional<ControlQueue> queue{[this] { ++summonses; }};
};

TEST_F(Control, OneSummonsServesAllThatIsPostedUntilItIsAnswered) {
  post(1);
  post(2);
  EXPECT_TRUE(done.empty());
  queue->answer_summons();
  EXPECT_EQ(done, (std::vector{1, 2}));
  EXPECT_EQ(summonses, 1);
  post(3);
  EXPECT_EQ(summonses, 2);
}

TEST_F(Control, AHelperRunsWhatItPostedAndWhatThatPostsAndSummonsNoOne) {
  {
    const ControlQueue::Helper helper;
    queue->post([this] { post(2); });
    post(1);
    EXPECT_TRUE(done.empty());
  }
  EXPECT_EQ(done, (std::vector{1, 2}));
  EXPECT_EQ(summonses, 0);
}

TEST_F(Control, AHelperLeavesALongQueueToAnother) {
  {
    const ControlQueue::Helper helper;
    for (int i = 0; i <= ControlQueue::kActionsPerTurn; ++i) post(i);
  }
  EXPECT_EQ(std::ssize(done), ControlQueue::kActionsPerTurn);
  EXPECT_EQ(summonses, 1);
  queue->answer_summons();
  EXPECT_EQ(done.back(), ControlQueue::kActionsPerTurn);
}

TEST_F(Control, ManyHelpersLoseNothingAndKeepEachOnesOrder) {
  constexpr int kThreads = 4;
  constexpr int kEach = 20'000;
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([this, thread] {
      for (int i = 0; i < kEach; ++i) {
        const ControlQueue::Helper helper;
        post(thread * kEach + i);
      }
    });
  }
  threads.clear();
  for (int answered = 0; answered < summonses; ++answered) queue->answer_summons();
  std::vector<int> counts(kThreads);
  for (const int number : done) ASSERT_EQ(number % kEach, counts[number / kEach]++);
  EXPECT_EQ(counts, std::vector(kThreads, kEach));
}

TEST_F(Control, ClosingWaitsForTheActionThatIsRunning) {
  std::latch started(1);
  queue->post([&] {
    started.count_down();
    std::this_thread::yield();
    done.push_back(1);
  });
  const std::jthread runner([this] { queue->answer_summons(); });
  started.wait();
  queue->close();
  EXPECT_EQ(done, std::vector{1});
}

TEST_F(Control, AfterClosingActionsAreDroppedEvenIfThatPostsMore) {
  const auto held = std::make_shared<int>();
  ControlQueue& closed = *queue;
  closed.close();
  closed.post([this, loan = std::shared_ptr<void>(
                         nullptr, [&](void*) { closed.post([held] {}); })] { done.push_back(1); });
  closed.answer_summons();
  queue.reset();
  EXPECT_TRUE(done.empty());
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace sparsefeed::stream
