#include "offline/terminal.h"

#include <gtest/gtest.h>

namespace sparsefeed::offline {
namespace {

TEST(ProgressLine, TheTimeLeftFollowsFromWhatThisSittingGained) {
  EXPECT_EQ(progress_line("reading", 0.25, 0.25, 30), "reading: 25.0 %, 1 min 30 s left");
  EXPECT_EQ(progress_line("writing", 0.75, 0.125, 2000), "writing: 75.0 %, 1 h 6 min left");
  EXPECT_EQ(progress_line("writing", 0.75, 0, 5), "writing: 75.0 %");
}

}  // namespace
}  // namespace sparsefeed::offline
