#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "base/random.h"
#include "server/calls.h"
#include "server/fake_wire.h"
#include "stream/reader.h"
#include "stream/single_batch.h"

namespace sparsefeed::server {
namespace {

using test::FakeWire;
using test::numbers;

// Moves the call to `wire`, which may be null, once the test has accepted it.
class FakeOffer final : public WireOffer {
 public:
  explicit FakeOffer(FakeWire* wire) : wire_(wire) {}

  void describe(v1::Opened& opened) const override { opened.mutable_shared_memory()->set_user(7); }
  bool is_accepted() const override { return is_accepted_; }
  void move(std::shared_ptr<Wire::Listener> listener, Moved moved) override {
    is_accepted_ = false;
    if (wire_ != nullptr) wire_->carry(listener);
    if (!moved(wire_) && wire_ != nullptr) wire_->carry(nullptr);
  }
  void break_off() override {}

  void accept() { is_accepted_ = true; }

 private:
  FakeWire* wire_;
  std::atomic<bool> is_accepted_ = false;
};

class Calls : public ::testing::Test {
 protected:
  // The wires hold the only lasting references, as real ones do.
  std::weak_ptr<Wire::Listener> start(FakeWire& on, const std::function<CallPlan()>& plan,
                                      std::unique_ptr<WireOffer> offer = nullptr) {
    const auto call = test::make_call(daemon, on, plan, std::move(offer));
    on.carry(call);
    call->on_request([] { return ""; });
    return call;
  }

  static v1::Frame next(FakeWire& from) { return from.take().value_or(v1::Frame()); }

  static void expect_batch(FakeWire& from, char number) {
    EXPECT_EQ(next(from).batch().next().window(), number + 1);
    EXPECT_EQ(next(from).data(), std::string(16, number));
  }

  void wait_until_no_stream_is_open() {
    while (test::status_of(daemon.engine()).streams > 0) std::this_thread::yield();
  }

  void TearDown() override { wait_until_no_stream_is_open(); }

  Daemon daemon{test::open_setup()};
  FakeWire wire;
};

TEST_F(Calls, AStreamOpensGivesItsBatchesAndEnds) {
  start(wire, [] { return numbers(3); });
  EXPECT_EQ(next(wire).opened().windows(), 3);
  for (char number = 0; number < 3; ++number) expect_batch(wire, number);
  EXPECT_FALSE(wire.take());
  EXPECT_EQ(wire.ending().code, StatusCode::kOk);
}

TEST_F(Calls, ALargeBatchComesInPiecesOfAMegabyte) {
  start(wire, [] { return numbers(1, 5 << 19); });
  next(wire);
  EXPECT_EQ(next(wire).batch().size(), 5 << 19);
  for (const size_t size : {2 << 19, 2 << 19, 1 << 19}) EXPECT_EQ(next(wire).data().size(), size);
  EXPECT_EQ(wire.ending().code, StatusCode::kOk);
}

TEST_F(Calls, ABadRequestEndsWithItsErrorAsText) {
  start(wire, []() -> CallPlan { fail(ErrorKind::kNotFound, "a\xff: no such file"); });
  const CallStatus status = wire.ending();
  EXPECT_EQ(status.code, StatusCode::kNotFound);
  EXPECT_EQ(status.message, "a\\xff: no such file");
}

TEST_F(Calls, ASingleCallFinishesWithItsLastFrame) {
  start(wire, [] {
    const auto build = [] { return Arrays{{"a", Array::of<uint8_t>({0})}}; };
    return CallPlan{.spec = stream::single_batch([=] { return stream::SingleBatch{0, build}; }),
                    .is_single = true};
  });
  EXPECT_EQ(next(wire).opened().order_key(), "");
  EXPECT_EQ(next(wire).batch().arrays(0).name(), "a");
  EXPECT_EQ(wire.ending().code, StatusCode::kOk);
}

TEST_F(Calls, AClientThatDoesNotReadIsHandedOneBatch) {
  start(wire, [] { return numbers({}); });
  next(wire);
  wire.wait_for_send();
  EXPECT_EQ(test::status_of(daemon.engine()).batches_delivered, 1);
  wire.take(/*arrives=*/false);
  EXPECT_EQ(wire.ending().code, StatusCode::kCancelled);
}

TEST_F(Calls, ARefusalClosesTheStreamThoughASendIsStuck) {
  const auto call = start(wire, [] { return numbers({}); });
  wire.wait_for_send();
  call.lock()->on_refusal("the token was revoked");
  wait_until_no_stream_is_open();
  const CallStatus status = wire.ending();
  EXPECT_EQ(status.code, StatusCode::kUnauthenticated);
  EXPECT_EQ(status.message, "the token was revoked");
}

TEST_F(Calls, ProgressGoesOnlyToAClientThatAsksForIt) {
  std::atomic<int> reports = 0;
  std::atomic<bool> is_released = false;
  const auto slow = [&](bool sends_progress) {
    CallPlan plan = numbers(1);
    stream::Opening opening = std::get<stream::Opening>(plan.spec.open());
    stream::Job job = opening.make_order_job();
    job.needs_worker = true;
    job.parts = 1;
    job.run_part = [&](size_t) { return is_released ? WorkState::kDone : WorkState::kWaiting; };
    job.progress = [&] { return Progress{"counting", static_cast<uint64_t>(++reports)}; };
    opening.make_order_job = [job] { return job; };
    plan.spec.open = [opening] { return opening; };
    plan.sends_progress = sends_progress;
    return plan;
  };
  FakeWire old_client;
  start(old_client, [&] { return slow(false); });
  start(wire, [&] { return slow(true); });
  for (int i = 0; i < 3; ++i) EXPECT_EQ(next(wire).progress().activity(), "counting");
  is_released = true;
  EXPECT_TRUE(next(old_client).has_opened());
  EXPECT_EQ(old_client.ending().code, StatusCode::kOk);
  EXPECT_EQ(wire.ending().code, StatusCode::kOk);
}

TEST_F(Calls, ACallMovesToAnAcceptedOfferAndFinishesBothWires) {
  FakeWire offered;
  auto offer = std::make_unique<FakeOffer>(&offered);
  FakeOffer& client = *offer;
  start(wire, [] { return numbers(2); }, std::move(offer));
  EXPECT_EQ(next(wire).opened().shared_memory().user(), 7);
  wire.wait_for_send();
  client.accept();
  EXPECT_TRUE(next(wire).has_batch());
  EXPECT_TRUE(next(wire).moved());
  EXPECT_EQ(next(offered).data(), std::string(16, 0));
  expect_batch(offered, 1);
  EXPECT_EQ(offered.ending().code, StatusCode::kOk);
  EXPECT_FALSE(wire.take());
}

TEST_F(Calls, ACallStaysWhereItIsIfTheOfferedWireHasGone) {
  auto offer = std::make_unique<FakeOffer>(nullptr);
  offer->accept();
  start(wire, [] { return numbers(1); }, std::move(offer));
  EXPECT_TRUE(next(wire).has_opened());
  expect_batch(wire, 0);
  EXPECT_EQ(wire.ending().code, StatusCode::kOk);
}

TEST_F(Calls, StoppingEndsACallAfterAWholeBatch) {
  start(wire, [] { return numbers({}); });
  next(wire);
  wire.wait_for_send();
  daemon.drain();
  test::status_of(daemon.engine());
  expect_batch(wire, 0);
  EXPECT_FALSE(wire.take());
  EXPECT_EQ(wire.ending().code, StatusCode::kUnavailable);
}

TEST_F(Calls, ACancellationOrARefusalAtAnyMomentEndsTheCallOnce) {
  Random random(make_key(1));
  for (int round = 0; round < 300; ++round) {
    FakeWire own;
    const auto call = test::make_call(daemon, own, [] { return numbers({}); });
    own.carry(call);
    const bool refuses = round % 2 == 0;
    std::latch due(1);
    const std::jthread interrupter([&] {
      due.wait();
      refuses ? call->on_refusal("revoked") : call->on_cancel();
    });
    const uint64_t frames = random.below(6);
    if (frames == 0) due.count_down();
    call->on_request([] { return ""; });
    for (uint64_t i = 1; i < frames; ++i) own.take();
    if (frames > 0) due.count_down();
    ASSERT_EQ(own.ending().code, refuses ? StatusCode::kUnauthenticated : StatusCode::kCancelled);
  }
}

}  // namespace
}  // namespace sparsefeed::server
