#pragma once

#include <gtest/gtest.h>

#include <string_view>

#include "base/error.h"

namespace sparsefeed::test {

template <class Action>
::testing::AssertionResult fails_with(const Action& action, ErrorKind kind, std::string_view text) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).find(text) != std::string::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure()
           << "it threw kind " << static_cast<int>(error.kind()) << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "it threw nothing";
}

}  // namespace sparsefeed::test

// Expects `statement` to throw an Error of that kind whose message holds `text`.
#define EXPECT_ERROR(statement, kind, text) \
  EXPECT_TRUE(                              \
      ::sparsefeed::test::fails_with([&] { statement; }, ::sparsefeed::ErrorKind::kind, text))
