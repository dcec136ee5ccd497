#include "base/dispatcher.h"

#include <gtest/gtest.h>

#include "base/listed_chain.h"
#include "support/errors.h"

namespace sparsefeed {
namespace {

using Namer = Dispatcher<int, std::string(int)>;

// Matches signatures from `level` up, and takes numbers that `divisor` divides.
Namer::Handler handler(const std::string& name, int level, int divisor = 1) {
  return {name, level, [level](int signature) { return signature >= level; },
          [=](const Namer::Next&, int number) -> Namer::Outcome {
            if (number % divisor != 0)
              return Declined{fmt::format("not a multiple of {}", divisor)};
            return name;
          }};
}

TEST(Dispatcher, TheMostSpecificMatchAnswers) {
  const Namer namer("name it", ErrorKind::kInternal,
                    {handler("low", 0), handler("high", 2), handler("middle", 1)});
  EXPECT_EQ(namer(0, 7), "low");
  EXPECT_EQ(namer(1, 7), "middle");
  EXPECT_EQ(namer(5, 7), "high");
}

TEST(Dispatcher, ADeclinedCallGoesDownTheChain) {
  const Namer namer("name it", ErrorKind::kInternal, {handler("any", 0), handler("even", 1, 2)});
  EXPECT_EQ(namer(1, 4), "even");
  EXPECT_EQ(namer(1, 5), "any");
}

TEST(Dispatcher, AHandlerMayCallTheNextOneItself) {
  Namer namer("name it", ErrorKind::kInternal, {handler("any", 0), handler("even", 1, 2)});
  namer.add({"both", 9, [](int) { return true; },
             [](const Namer::Next& next, int number) { return next(number) + next(number + 1); }});
  EXPECT_EQ(namer(1, 4), "evenany");
}

TEST(Dispatcher, AnExhaustedChainListsWhatWasTried) {
  const Namer namer("name it", ErrorKind::kMismatch,
                    {handler("two", 1, 2), handler("three", 1, 3)});
  EXPECT_ERROR(namer(1, 5), kMismatch,
               "cannot name it: tried two (not a multiple of 2), three (not a multiple of 3)");
  EXPECT_ERROR(namer(0, 5), kMismatch, "no handler is enabled");
}

TEST(Dispatcher, ChainsAreCachedUntilAHandlerIsSwitched) {
  Namer namer("name it", ErrorKind::kInternal, {handler("low", 0), handler("high", 1)});
  const auto chain = namer.lookup(1);
  EXPECT_EQ(namer.lookup(1), chain);

  namer.set_enabled("high", false);
  EXPECT_EQ(namer(1, 0), "low");
  EXPECT_EQ(chain->size(), 2);
  namer.set_enabled("high", true);
  EXPECT_EQ(namer(1, 0), "high");
  EXPECT_ERROR(namer.set_enabled("absent", true), kNotFound, "'absent'");
}

template <int kWhich>
Namer& listed_namer() {
  static Namer namer("name it", ErrorKind::kInternal, {handler("first", 0), handler("last", 0)});
  return namer;
}

const ListedChain kFree("free", listed_namer<0>);
const ListedChain kFixed("fixed", listed_namer<1>, ListedChain::kFixed);

TEST(Dispatcher, AListedChainKeepsTheHandlersThatItNeeds) {
  ListedChain::set_enabled("free", "first", false);
  EXPECT_EQ(listed_namer<0>()(0, 1), "last");
  EXPECT_ERROR(ListedChain::set_enabled("free", "last", false), kMismatch, "cannot be disabled");
  EXPECT_ERROR(ListedChain::set_enabled("fixed", "first", false), kMismatch, "cannot be disabled");
  EXPECT_ERROR(ListedChain::set_enabled("free", "none", true), kNotFound, "only first, last");
  EXPECT_ERROR(ListedChain::set_enabled("none", "first", true), kNotFound, "fixed");
}

}  // namespace
}  // namespace sparsefeed
