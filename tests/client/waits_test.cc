#include "waits.h"

#include <gtest/gtest.h>

namespace sparsefeed::client::detail {
namespace {

using namespace std::chrono_literals;

TEST(Waits, ATrainerThatMostlyWaitsIsWarnedOnce) {
  const Waits::Clock::time_point start;
  Waits waits;
  waits.add(100s, start + 100s);
  EXPECT_FALSE(waits.take_report());
  waits.add(1s, start + 130s);
  EXPECT_EQ(waits.take_warning(), std::nullopt);
  waits.add(27s, start + 160s);
  EXPECT_TRUE(
      waits.take_warning().value_or("").starts_with("waited for batches 90 % of the last 30 s"));
  waits.add(40s, start + 200s);
  EXPECT_EQ(waits.take_warning(), std::nullopt);
  EXPECT_EQ(waits.totals().waited, 68s);
  EXPECT_TRUE(waits.take_report());
  EXPECT_FALSE(waits.take_report());
}

}  // namespace
}  // namespace sparsefeed::client::detail
