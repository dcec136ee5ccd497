#include "stream/engine.h"

#include <gtest/gtest.h>

#include <atomic>
#include <deque>
#include <latch>
#include <list>
#include <thread>

#include "base/io_watch.h"
#include "base/random.h"
#include "stream/cache.h"
#include "stream/reader.h"
#include "stream/single_batch.h"
#include "support/errors.h"

namespace sparsefeed::stream {
namespace {

using test::Reader;
using test::status_of;

constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kWindowItems = 100;

// The numbers from 0, in windows that only claim to take memory.
struct Counting {
  std::string key = "numbers";
  std::optional<uint64_t> windows;
  uint64_t estimated_bytes = kMiB;
  uint64_t real_bytes = kMiB;
  std::function<void(uint64_t window)> on_compute = [](uint64_t) {};
};

struct CountingWindow final : Window {
  explicit CountingWindow(uint64_t size_in_bytes) : claimed(size_in_bytes) {}
  size_t bytes() const override { return claimed; }
  uint64_t size() const override { return kWindowItems; }

  uint64_t claimed;
};

struct CountingOrder final : Order {
  using WindowType = CountingWindow;

  explicit CountingOrder(Counting given) : counting(std::move(given)) {}
  size_t bytes() const override { return 0; }
  const Outline& outline() const override { return shape; }
  Job window_job(uint64_t window) const override {
    return {2, [](size_t) { return WorkState::kDone; },
            [this, window] {
              counting.on_compute(window);
              return std::make_shared<CountingWindow>(counting.real_bytes);
            }};
  }

  Counting counting;
  Outline shape{
      .windows = counting.windows, .items = kWindowItems, .bytes = counting.estimated_bytes};
};

struct CountingEncoder final : EncoderOf<CountingOrder> {
  std::string key() const override { return ""; }
  uint64_t batch_bytes(const CountingOrder& /*order*/, uint64_t items) const override {
    return 8 * items;
  }
  Arrays encode(const CountingOrder& /*order*/, std::span<const Items> slices) const override {
    std::vector<uint64_t> numbers;
    for (const auto& [slice, window] : slices) {
      for (uint64_t i = 0; i < slice.count; ++i)
        numbers.push_back(slice.window * window.size() + slice.begin + i);
    }
    Array array = Array::of<uint64_t>({numbers.size()});
    std::ranges::copy(numbers, array.values<uint64_t>().begin());
    return {{"numbers", array}};
  }
};

Spec spec_of(const Counting& counting, uint32_t batch_size = 30, Cursor start = {}) {
  const auto make_job = [=] {
    return Job{.finish = [=] { return std::make_shared<CountingOrder>(counting); }};
  };
  return {.open = [=] { return Opening{.key = counting.key, .make_order_job = make_job}; },
          .encoder = std::make_shared<CountingEncoder>(),
          .reading = {.batching = {.batch_size = batch_size}, .start = start}};
}

// Reads on from `next`, and returns where it got to.
uint64_t expect_numbers(Reader& reader, uint64_t next, int batches) {
  for (int i = 0; i < batches; ++i) {
    const auto payload = reader.next_batch();
    if (!payload) break;
    for (const uint64_t number : payload->arrays.at(0).array.values<uint64_t>()) {
      EXPECT_EQ(number, next++);
    }
  }
  return next;
}

void wait_until_nothing_is_held(Engine& engine) {
  for (auto now = status_of(engine); now.streams + now.reserved_bytes + now.bytes_in_use > 0;
       now = status_of(engine)) {
    std::this_thread::yield();
  }
}

TEST(Engine, ReadersOfOneStreamShareAllTheWork) {
  Engine engine({.workers = 3});
  std::list<Reader> readers;
  for (int i = 0; i < 8; ++i) readers.emplace_back(engine, spec_of({.windows = 30})).next();
  {
    std::vector<std::jthread> threads;
    for (Reader& reader : readers) {
      threads.emplace_back([&reader] { EXPECT_EQ(expect_numbers(reader, 0, 1000), 3000); });
    }
  }
  const Engine::Status status = status_of(engine);
  EXPECT_EQ(status.windows_computed, 30);
  EXPECT_EQ(status.batches_built, 100);
  EXPECT_EQ(status.batches_delivered, 800);
}

TEST(Engine, OtherBatchSizesShareTheWindows) {
  Engine engine({.workers = 2, .memory_bytes = 100'000 * kMiB});
  const Counting large{.windows = 20, .estimated_bytes = 1000 * kMiB, .real_bytes = 1000 * kMiB};
  Reader fast(engine, spec_of(large, 7));
  Reader slow(engine, spec_of(large, 250));
  slow.next();
  EXPECT_EQ(expect_numbers(fast, 0, 1000), 2000);
  EXPECT_EQ(expect_numbers(slow, 0, 1000), 2000);
  EXPECT_EQ(status_of(engine).windows_computed, 20);
}

TEST(Engine, AReaderThatFallsBehindGetsItsDataComputedAgain) {
  Engine engine({.workers = 2, .memory_bytes = 3 * kMiB});
  Reader fast(engine, spec_of({.windows = 50}));
  Reader stalled(engine, spec_of({.windows = 50}, 31));
  const uint64_t reached = expect_numbers(stalled, 0, 2);
  EXPECT_EQ(expect_numbers(fast, 0, 1000), 5000);
  EXPECT_EQ(expect_numbers(stalled, reached, 1000), 5000);
  EXPECT_GT(status_of(engine).windows_computed, 90);
}

TEST(Engine, LookAheadIsBoundedAndWhatIsPassedIsLetGo) {
  Engine engine({.workers = 4, .memory_bytes = 1'000'000 * kMiB});
  Reader reader(engine, spec_of({.estimated_bytes = 200 * kMiB, .real_bytes = 200 * kMiB}, 2));
  expect_numbers(reader, 0, 2000);
  const Engine::Status status = status_of(engine);
  EXPECT_LE(status.batches_built, 2000 + 32);
  EXPECT_LE(status.windows_computed, 40 + 7);
  EXPECT_LE(status.cached_bytes, 8 * (200 * kMiB));
}

TEST(Engine, LargeWindowsAreHeldTwoAtATimeAndWithoutPassedBatches) {
  Engine engine({.workers = 2, .memory_bytes = 1'000'000 * kMiB});
  constexpr uint64_t kWindow = 400 * kMiB;
  Reader reader(engine,
                spec_of({.estimated_bytes = kWindow, .real_bytes = kWindow}, 2, {.window = 7}));
  for (uint64_t next = 7 * kWindowItems; next < 13 * kWindowItems;) {
    next = expect_numbers(reader, next, 1);
    ASSERT_LE(status_of(engine).cached_bytes, 2 * kWindow + 40 * Cache::kBytesPerEntry);
  }
}

TEST(Engine, ManyReadersAllFinishWithinATightBudget) {
  constexpr uint64_t kBudget = 12 * kMiB;
  Engine engine({.workers = 3, .memory_bytes = kBudget});
  {
    std::vector<std::jthread> threads;
    threads.reserve(12);
    for (uint64_t id = 0; id < 12; ++id) {
      threads.emplace_back([&, id] {
        Random random(make_key(id));
        for (int round = 0; round < 10; ++round) {
          const Cursor start{random.below(30), random.below(kWindowItems)};
          const Counting counting{.key = std::to_string(id % 3), .real_bytes = kMiB - id % 3};
          Reader reader(engine,
                        spec_of(counting, static_cast<uint32_t>(1 + random.below(150)), start));
          expect_numbers(reader, start.window * kWindowItems + start.offset,
                         static_cast<int>(random.below(15)));
          EXPECT_LE(status_of(engine).cached_bytes, kBudget);
        }
      });
    }
  }
  wait_until_nothing_is_held(engine);
}

TEST(Engine, AnIdleStreamMakesRoomAndGoesOnWithinTheBudget) {
  Engine engine({.workers = 2, .memory_bytes = 3 * kMiB});
  Reader forgotten(engine, spec_of({.key = "a"}));
  const uint64_t place = expect_numbers(forgotten, 0, 5);
  const std::chrono::steady_clock::time_point start;
  engine.look_for_idle_streams(start);
  engine.look_for_idle_streams(start + engine.options().idle_time / 2);
  EXPECT_ERROR(Reader(engine, spec_of({.key = "b"})).next_batch(), kLimit, "reserved 3 MiB");

  engine.look_for_idle_streams(start + engine.options().idle_time);
  EXPECT_LT(status_of(engine).reserved_bytes, kMiB);
  Reader newcomer(engine, spec_of({.key = "b"}));
  for (uint64_t items = 0; items < 900; items += 30) {
    EXPECT_EQ(expect_numbers(newcomer, items, 1), items + 30);
    EXPECT_EQ(expect_numbers(forgotten, place + items, 1), place + items + 30);
    EXPECT_LE(status_of(engine).cached_bytes, 3 * kMiB);
  }
}

TEST(Engine, StreamsThatWakeOverdrawByHalfAtMostAndKeepNobodyOut) {
  Engine engine({.workers = 2, .memory_bytes = 3 * kMiB});
  std::chrono::steady_clock::time_point now;
  std::deque<Reader> readers;
  for (const char* key : {"a", "b", "c"}) {
    for (int look = 0; look < 2; ++look) engine.look_for_idle_streams(now += std::chrono::hours(1));
    expect_numbers(readers.emplace_back(engine, spec_of({.key = key})), 0, 1);
  }
  EXPECT_EQ(expect_numbers(readers[0], 30, 1), 60);
  EXPECT_LE(status_of(engine).reserved_bytes, 3 * kMiB);
  EXPECT_NE(Reader(engine, spec_of({.key = "c"})).next_batch(), nullptr);

  EXPECT_TRUE(std::holds_alternative<event::Warning>(readers[1].next()));
  readers.pop_back();
  engine.look_for_idle_streams(now);
  EXPECT_EQ(expect_numbers(readers[1], 30, 1), 60);
}

TEST(Engine, AStreamThatWaitsForTheServerIsNotIdle) {
  Engine engine({.workers = 1});
  std::latch released(1);
  std::promise<void> opened;
  const auto stream =
      engine.open(spec_of({.windows = 1, .on_compute = [&](uint64_t) { released.wait(); }}),
                  [&](const Event& event) {
                    if (std::holds_alternative<event::Opened>(event)) opened.set_value();
                  });
  stream->request_event();
  opened.get_future().wait();
  stream->request_event();
  for (const int hours : {1, 2})
    engine.look_for_idle_streams(std::chrono::steady_clock::time_point(std::chrono::hours(hours)));
  EXPECT_GT(status_of(engine).reserved_bytes, kMiB);
  released.count_down();
  engine.stop();
}

TEST(Engine, ALowEstimateDoesNotMakeLookAheadSpin) {
  Engine engine({.workers = 2, .memory_bytes = 10 * kMiB});
  Reader reader(engine, spec_of({.windows = 20, .real_bytes = 4 * kMiB}));
  EXPECT_EQ(expect_numbers(reader, 0, 1000), 2000);
  EXPECT_LE(status_of(engine).windows_computed, 30);
}

TEST(Engine, PastALimitANewStreamIsRefusedUntilOneCloses) {
  Engine engine({.workers = 1, .memory_bytes = 3 * kMiB, .max_streams = 2});
  auto first = std::make_unique<Reader>(engine, spec_of({}));
  first->next();
  EXPECT_ERROR(Reader(engine, spec_of({.key = "other"})).next_batch(), kLimit,
               "needs 3 MiB of the server's memory budget of 3 MiB");
  auto sharing = std::make_unique<Reader>(engine, spec_of({}));
  EXPECT_NE(sharing->next_batch(), nullptr);
  EXPECT_ERROR(Reader(engine, spec_of({})).next_batch(), kLimit, "its limit of 2 streams");

  first.reset();
  sharing.reset();
  wait_until_nothing_is_held(engine);
  EXPECT_NE(Reader(engine, spec_of({.key = "other"})).next_batch(), nullptr);
}

TEST(Engine, AFailureComesAfterTheBatchesBeforeItAndIsNotRemembered) {
  Engine engine({.workers = 2});
  std::atomic<bool> broken = true;
  const Counting counting{.on_compute = [&](uint64_t window) {
    if (window == 3 && broken) fail(ErrorKind::kIo, "cannot read");
  }};
  {
    Reader reader(engine, spec_of(counting));
    EXPECT_EQ(expect_numbers(reader, 0, 10), 300);
    EXPECT_ERROR(reader.next_batch(), kIo, "cannot read");
  }
  wait_until_nothing_is_held(engine);
  broken = false;
  Reader again(engine, spec_of(counting));
  EXPECT_EQ(expect_numbers(again, 0, 20), 600);
  engine.stop();
}

TEST(Engine, AllWhoWaitForAStuckWindowAreToldAndOthersGetItsRoom) {
  Engine engine(
      {.workers = 1, .memory_bytes = 11 * kMiB, .stall_time = std::chrono::milliseconds(20)});
  std::latch mounted(1);
  const std::string file = "nfs/a";
  const Counting hung{
      .key = "hung", .windows = 1, .estimated_bytes = 8 * kMiB, .on_compute = [&](uint64_t) {
        const IoWatch::Scope watched(file);
        mounted.wait();
      }};
  for (int rank = 0; rank < 2; ++rank) {
    Reader reader(engine, spec_of(hung));
    reader.next();
    EXPECT_TRUE(std::get<event::Warning>(reader.next()).message.starts_with(file));
  }
  Reader healthy(engine,
                 spec_of({.windows = 9, .estimated_bytes = 4 * kMiB, .real_bytes = 4 * kMiB}));
  EXPECT_EQ(expect_numbers(healthy, 0, 1000), 900);
  mounted.count_down();
  Reader again(engine, spec_of({.key = "hung", .windows = 1}));
  EXPECT_EQ(expect_numbers(again, 0, 1000), 100);
  engine.stop();
}

TEST(Engine, DrainingEndsOpenStreamsAndRefusesNewOnes) {
  Engine engine({.workers = 1});
  Reader reader(engine, spec_of({.windows = 2}));
  expect_numbers(reader, 0, 1);
  engine.drain(Error(ErrorKind::kUnavailable, "stopping"));
  EXPECT_ERROR(reader.next_batch(), kUnavailable, "stopping");
  EXPECT_ERROR(Reader(engine, spec_of({})).next_batch(), kUnavailable, "stopping");
}

TEST(Engine, ASingleBatchIsNotKept) {
  Engine engine({.workers = 1});
  {
    Reader reader(engine, single_batch([] {
                    return SingleBatch{8, [] { return Arrays{{"a", Array::of<uint8_t>({8})}}; }};
                  }));
    EXPECT_EQ(reader.next_batch()->bytes(), 8);
    EXPECT_EQ(reader.next_batch(), nullptr);
  }
  wait_until_nothing_is_held(engine);
  EXPECT_EQ(status_of(engine).cached_bytes, 0);
}

}  // namespace
}  // namespace sparsefeed::stream
