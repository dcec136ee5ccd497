#include "chess/record.h"

#include <gtest/gtest.h>

#include "support/games.h"

namespace sparsefeed::chess {
namespace {

TEST(Record, HoldsTheWholeEntryWhicheverPackerMadeIt) {
  for (const Entry& entry : test::random_games(2, 100)) {
    ASSERT_EQ(unpack(pack(entry)), entry);
    ASSERT_EQ(fastest_packer()(entry), pack(entry));
  }
}

}  // namespace
}  // namespace sparsefeed::chess
