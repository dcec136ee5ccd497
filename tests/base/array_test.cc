#include "base/array.h"

#include <gtest/gtest.h>

#include <array>

namespace sparsefeed {
namespace {

TEST(Arrays, SuccessiveSlicesAreRejoinedWithoutACopy) {
  const Array whole = Array::of<int16_t>({10, 3});
  const Array joined =
      Array::rejoin(std::array{whole.slice(1, 4), whole.slice(5, 0), whole.slice(5, 2)})
          .value_or(Array());
  EXPECT_EQ(joined.shape(), Array::Shape({6, 3}));
  EXPECT_EQ(joined.bytes().data(), whole.row(1).bytes().data());
}

TEST(Arrays, NothingElseIsRejoined) {
  const Array whole = Array::of<int16_t>({10, 3});
  const Array other = Array::of<int16_t>({10, 3});
  for (const Array& second :
       {whole.slice(5, 1), whole.slice(3, 2), whole.row(4), other.slice(4, 1)})
    EXPECT_FALSE(Array::rejoin(std::array{whole.slice(0, 4), second}));
  EXPECT_FALSE(Array::rejoin(std::array{Array::of<float>({})}));
}

}  // namespace
}  // namespace sparsefeed
