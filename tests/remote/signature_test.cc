#include <gmock/gmock.h>

#include "remote/aws_signature.h"

namespace sparsefeed::remote {
namespace {

using testing::Contains;
using testing::EndsWith;

// The example of a GET in AWS's guide to Signature Version 4 for S3.
TEST(Signature, IsThatOfThePublishedExample) {
  const AwsSettings settings{.key_id = "EXAMPLE",
                             .secret_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                             .region = "us-east-1",
                             .endpoint = "https://s3.amazonaws.com",
                             .has_virtual_hosts = true};
  const S3Request request{"examplebucket", "test.txt", {}, {{"range", "bytes=0-9"}}};
  EXPECT_THAT(
      request.to_http(settings, 1'369'353'600).headers,
      Contains(EndsWith("f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41")));
}

TEST(Signature, AtAwsABucketGoesIntoTheHostWhereItCan) {
  const AwsSettings settings{.region = "eu-west-1", .has_virtual_hosts = true};
  const auto url_of = [&](const S3Request& request) { return request.to_http(settings, 0).url; };
  EXPECT_EQ(url_of({"games", "a b+c"}), "https://games.s3.eu-west-1.amazonaws.com/a%20b%2Bc");
  EXPECT_EQ(url_of({"my.games", "", {{"prefix", "a/"}}}),
            "https://s3.eu-west-1.amazonaws.com/my.games?prefix=a%2F");
}

}  // namespace
}  // namespace sparsefeed::remote
