#include "chess/record.h"

#include <gtest/gtest.h>

#include "support/games.h"

namespace sparsefeed::chess {
namespace {

TEST(Record, HoldsTheWholeEntryWhicheverPackerMadeIt) {
  for (const Entry& entry : test::random_games(2, 100)) {
    ASSERT_EQ(unpack(pack(entry)), entry);
    Record record;
    fastest_packer()(entry, record);
    ASSERT_EQ(record, pack(entry));
    ASSERT_EQ(unpack_with<PortableKit>(record), entry);
  }
}

}  // namespace
}  // namespace sparsefeed::chess
