#include "server/service/reported_wait.h"

#include <gtest/gtest.h>

namespace sparsefeed::server {
namespace {

ReportedWait::Clock::time_point at(int seconds) {
  return ReportedWait::Clock::time_point(std::chrono::seconds(seconds));
}

TEST(ReportedWait, TheShareIsOfTheLastTenSeconds) {
  ReportedWait wait;
  EXPECT_EQ(wait.share(at(0)), std::nullopt);
  for (int time = 2; time <= 100; time += 2)
    wait.add({1.0 * time, std::max(0.0, time - 96.0)}, at(time));
  wait.add({98, 2}, at(100));
  EXPECT_EQ(wait.share(at(105)), 0.4);
  EXPECT_EQ(wait.share(at(111)), std::nullopt);
}

TEST(ReportedWait, AReportOfASlowStreamLastsUntilTheNext) {
  ReportedWait wait;
  wait.add({40, 30}, at(40));
  EXPECT_EQ(wait.share(at(90)), 0.75);
}

}  // namespace
}  // namespace sparsefeed::server
