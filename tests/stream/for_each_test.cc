#include "stream/for_each.h"

#include <gmock/gmock.h>

#include "support/errors.h"

namespace sparsefeed::stream {
namespace {

using ::testing::Each;

void run_to_end(const Job& job, size_t part) {
  while (job.run_part(part) != WorkState::kDone) {
  }
}

TEST(ForEach, WorksOnEachFileUntilItIsDone) {
  std::vector<int> turns(100);
  const Job job =
      job_for_each({.count = turns.size(), .work = [&](size_t file) {
                      return ++turns[file] < 3 ? WorkState::kUnfinished : WorkState::kDone;
                    }});
  for (size_t part = 0; part < job.parts; ++part) run_to_end(job, part);
  EXPECT_THAT(turns, Each(3));
  EXPECT_EQ(job.progress().done, 100);
}

TEST(ForEach, ThrowsTheErrorOfTheFirstFileThoughALaterOneFailedSooner) {
  bool first_may_go_on = false;
  size_t last_begun = 0;
  const Job job = job_for_each({.count = 100, .lanes = 2, .work = [&](size_t file) {
                                  last_begun = std::max(last_begun, file);
                                  if (file == 0 && !first_may_go_on) return WorkState::kWaiting;
                                  if (file % 5 == 0) fail(ErrorKind::kDamaged, "file {}.", file);
                                  return WorkState::kDone;
                                }});
  while (job.run_part(0) != WorkState::kWaiting) {
  }
  run_to_end(job, 1);
  first_may_go_on = true;
  run_to_end(job, 0);
  EXPECT_ERROR(job.finish(), kDamaged, "file 0.");
  EXPECT_EQ(last_begun, 5);
}

}  // namespace
}  // namespace sparsefeed::stream
