#include "remote/url.h"

#include <gmock/gmock.h>

#include <random>

#include "base/url_text.h"
#include "support/errors.h"

namespace sparsefeed::remote {
namespace {

using testing::ElementsAre;

TEST(Url, SpellingsOfOnePlaceAreEqual) {
  EXPECT_EQ(Url::parse("HTTPS://Host:443/a%20b#part"), Url::parse("https:/host/a b"));
  EXPECT_EQ(Url::parse("S3://bucket/a"), Url::parse("s3://bucket/a"));
  EXPECT_EQ(Url::parse("hf://models/a/b/c"), Url::parse("hf://a/b/c"));
  EXPECT_EQ(Url::parse("hf://datasets/a/b@refs/pr/3/c"),
            Url::parse("hf://datasets/a/b@refs%2Fpr%2F3/c"));
}

TEST(Url, OnlyAWebAddressHasEscapesAndAQuery) {
  EXPECT_THAT(Url::parse("s3://b/a%20b/c?#").parts, ElementsAre("a%20b", "c?#"));
  const Url url = Url::parse("http://[::1]:81/a%2Fb/50%/é+?x=%2B y");
  EXPECT_THAT(url.parts, ElementsAre("a/b", "50%", "é+"));
  EXPECT_EQ(url.text() + url.query, "http://[::1]:81/a%2Fb/50%25/%C3%A9+?x=%2B%20y");
}

TEST(Url, ARootHoldsWholeNamesOnly) {
  const auto holds = [](const char* root, const char* url) {
    return Url::parse(url).is_within(Url::parse_root(root));
  };
  EXPECT_TRUE(holds("s3://b", "s3://b/x"));
  EXPECT_FALSE(holds("s3://b", "s3://bb/x"));
  EXPECT_FALSE(holds("s3://b/x", "s3://b/xx"));
  EXPECT_FALSE(holds("http://h", "http://h:81/x"));
  EXPECT_FALSE(holds("http://h", "http://h.other/x"));
  EXPECT_TRUE(holds("hf://datasets/a", "hf://datasets/a/b@v1/x"));
  EXPECT_FALSE(holds("hf://datasets/a", "hf://datasets/aa/b/x"));
  EXPECT_FALSE(holds("hf://datasets/a", "hf://a/b/x"));
  EXPECT_TRUE(holds("hf://datasets/a/b@main", "hf://datasets/a/b/x"));
}

TEST(Url, AMistakeIsNamed) {
  EXPECT_ERROR(Url::parse("gs://b/x"), kInvalidArgument, "must start with s3://");
  EXPECT_ERROR(Url::parse("hf://datasets/a"), kInvalidArgument, "OWNER/NAME");
  EXPECT_ERROR(Url::parse("http://h:99999/x"), kInvalidArgument, "port");
  EXPECT_ERROR(Url::parse("s3://b/" + std::string(9000, 'x')), kLimit, "8192");
}

TEST(Url, SecretsAreLeftOutOfItsText) {
  EXPECT_EQ(without_url_secrets("https://me:a/b@c@host/x?key=1"), "https://host/x");
  EXPECT_EQ(without_url_secrets("https://host:81/a@b"), "https://host:81/a@b");
  EXPECT_EQ(without_url_secrets("hf://datasets/a/b@v1/x?"), "hf://datasets/a/b@v1/x?");
  EXPECT_EQ(without_url_secrets("a:b@c?"), "a:b@c?");
}

TEST(Url, WhatIsAcceptedReadsBackAndCannotClimb) {
  const std::vector<std::string> bits = {"/", "/", ".", ".", "%2e", "%25", "%2f", "%", "\\",
                                         "a", "@", ":", "?", "#",   ";",   " ",   "2e"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = std::array{"s3://b/", "hf://datasets/a/b", "http://h"}.at(round % 3);
    for (auto left = random() % 8; left > 0; --left) text += bits[random() % bits.size()];
    Url url;
    try {
      url = Url::parse(text);
    } catch (const Error&) {
      continue;
    }
    ++accepted;
    EXPECT_EQ(Url::parse(url.text()).parts, url.parts) << text;
    EXPECT_EQ(("/" + percent_decode(url.path()) + "/").find("/../"), std::string::npos) << text;
  }
  EXPECT_GT(accepted, 5000);
}

}  // namespace
}  // namespace sparsefeed::remote
