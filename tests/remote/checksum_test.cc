#include "remote/checksum.h"

#include <gtest/gtest.h>

namespace sparsefeed::remote {
namespace {

using Kind = Checksum::Kind;

TEST(Checksum, EachKindGivesItsPublishedValueHoweverTheBytesAreCut) {
  constexpr std::string_view kText = "123456789";
  const std::span bytes(reinterpret_cast<const uint8_t*>(kText.data()), kText.size());
  for (const auto& [kind, hex] : std::map<Kind, std::string>{
           {Kind::kSha256, "15e2b0d3c33891ebb0f1ef609ec419420c20e320ce94c65fbc8c3312448eb225"},
           {Kind::kSha1, "f7c3bc1d808e04732adf679965ccc34ca7ae3441"},
           {Kind::kGitBlob, "e2e107ac61ac259b87c544f6e7a4eb03422c6c21"},
           {Kind::kCrc32, "cbf43926"},
           {Kind::kCrc32c, "e3069283"},
           {Kind::kCrc64Nvme, "ae8b14860a799888"}}) {
    for (size_t cut = 0; cut <= bytes.size(); ++cut) {
      const auto hasher = Hasher::make(kind, bytes.size());
      hasher->add(bytes.first(cut));
      hasher->add(bytes.subspan(cut));
      EXPECT_EQ(hasher->finish(), hex) << cut;
    }
  }
}

TEST(Checksum, OnlyThatOfAWholeObjectIsTaken) {
  EXPECT_EQ(Checksum::in({.headers = {{"x-amz-checksum-crc64nvme", "rosUhgp5mIg="}}})->hex,
            "ae8b14860a799888");
  EXPECT_FALSE(Checksum::in({.headers = {{"x-amz-checksum-crc32", "y/Q5Jg==-3"}}}));
  EXPECT_FALSE(Checksum::in(
      {.headers = {{"x-amz-checksum-crc32", "y/Q5Jg=="}, {"x-amz-checksum-type", "COMPOSITE"}}}));
}

}  // namespace
}  // namespace sparsefeed::remote
