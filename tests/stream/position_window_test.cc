#include "positions/position_window.h"

#include <gtest/gtest.h>

namespace sparsefeed::positions {
namespace {

TEST(PositionWindow, HandlesListEachRecordWithItsBlock) {
  PositionWindow window;
  for (const size_t size : {16'383, 0, 16'384, 1, 16'385, 40'000})
    window.blocks.emplace_back().records.resize(size);
  window.list_records();
  size_t place = 0;
  for (const PositionWindow::Block& block : window.blocks) {
    for (const chess::Record& record : block.records) {
      ASSERT_EQ(window.record_of(window.order.at(place)), &record);
      ASSERT_EQ(&window.block_of(window.order[place++]), &block);
    }
  }
  EXPECT_EQ(place, window.size());
}

}  // namespace
}  // namespace sparsefeed::positions
