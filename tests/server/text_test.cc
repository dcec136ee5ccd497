#include "server/base/text.h"

#include <gtest/gtest.h>

namespace sparsefeed::server {
namespace {

TEST(Text, BytesThatAreNoUtf8AreEscaped) {
  EXPECT_EQ(presentable("Zürich ♞ 😀"), "Zürich ♞ 😀");
  EXPECT_EQ(presentable("\xc0\xaf"), "\\xc0\\xaf");                    // too long a form
  EXPECT_EQ(presentable("\xed\xa0\x80"), "\\xed\\xa0\\x80");           // a surrogate
  EXPECT_EQ(presentable("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");  // past U+10FFFF
  EXPECT_EQ(presentable("a\xe2\x99"), "a\\xe2\\x99");
}

TEST(Text, ALongMessageIsCutBetweenCharacters) {
  const std::string cut = presentable(std::string(1999, 'a') + "♞♞");
  EXPECT_EQ(cut.substr(1999), "♞...");
}

TEST(Text, ALineHasNoControlCharacters) { EXPECT_EQ(one_line("a\n\x1b[0m"), "a\\x0a\\x1b[0m"); }

TEST(Text, ProgressSaysWhatItKnows) {
  EXPECT_EQ(progress_text({"waiting"}), "waiting");
  EXPECT_EQ(progress_text({"listing", 7}), "listing, 7 files");
  EXPECT_EQ(progress_text({"unpacking a", 3 << 19, 6ULL << 30, Progress::Unit::kBytes}),
            "unpacking a, 1.5 MiB of 6.0 GiB");
}

}  // namespace
}  // namespace sparsefeed::server
