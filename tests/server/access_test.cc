#include "server/service/access/access.h"

#include <gmock/gmock.h>

#include "server/base/descriptors.h"
#include "server/service/daemon.h"
#include "support/errors.h"
#include "support/files.h"

namespace sparsefeed::server {
namespace {

using ::testing::IsEmpty;

Credentials bearer(const std::string& token) {
  Credentials credentials;
  credentials.take_authorization("Bearer " + token);
  return credentials;
}

class Settled : public ::testing::Test {
 protected:
  Settings load(const std::string& toml, Settings::Flags flags = {}) const {
    flags.config_file = folder.write("feed.toml", "roots = ['.']\n" + toml);
    flags.use_environment = false;
    return Settings::load(flags);
  }

  test::TempFolder folder;
  std::vector<std::string> faults;
};

TEST_F(Settled, AFlagOverridesTheFileWhichMustStillBeRight) {
  const Settings::Flags flags{.values = {{"memory", {"2GiB"}}}};
  EXPECT_EQ(load("memory = '1GiB'", flags).engine.memory_bytes, 2ULL << 30);
  EXPECT_ERROR(load("memory = 'much'", flags), kInvalidArgument, "feed.toml:2: memory");
  EXPECT_ERROR(load("cache_sise = 1"), kInvalidArgument, "did you mean cache_size?");
}

TEST_F(Settled, WithoutCredentialsOnlyTheOwnUserGetsIn) {
  const Access access(load(""), faults);
  EXPECT_FALSE(access.check({.user = PeerUser::kOwn}, Role::kClient));
  EXPECT_TRUE(access.check({.user = PeerUser::kAnother}, Role::kClient));
  EXPECT_TRUE(access.check({.user = PeerUser::kUnknown}, Role::kClient));
}

TEST_F(Settled, ATokenHasTheRoleOfItsList) {
  const std::string client(32, 'c');
  const std::string admin(32, 'a');
  folder.write("c", client + "\n");
  folder.write("a", admin + "\n");
  const Access access(load("client_tokens_file = 'c'\nadmin_tokens_file = 'a'"), faults);
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_FALSE(access.check(bearer(client), Role::kClient));
  EXPECT_TRUE(access.check(bearer(client), Role::kAdmin).value_or(Refusal()).forbidden);
  EXPECT_FALSE(access.check(bearer(admin), Role::kAdmin));
  EXPECT_TRUE(access.check(bearer(client + "x"), Role::kClient));
  EXPECT_TRUE(access.check({.user = PeerUser::kOwn}, Role::kClient));
}

TEST_F(Settled, ADiskCacheInsideARootIsNotServed) {
  folder.write("cache/v1/copy.unpacked");
  folder.write("cache/v1.binpack");
  const server::Setup setup(load("", {.values = {{"cache_dir", {folder.path() / "cache"}}}}),
                            Roots::Symlinks::kConfined);
  EXPECT_ERROR(setup.roots.find("cache/v1/copy.unpacked"), kForbidden, "disk cache");
  EXPECT_EQ(setup.roots.expand({"**"}).size(), 1);
}

TEST(DescriptorShares, AddUpToTheLimitAndKeepSomeForFiles) {
  for (const size_t limit : {64, 1024, 65'536}) {
    const auto [files, http, shared_memory, grpc] = DescriptorShares::of(limit, 16);
    EXPECT_EQ(files + http + shared_memory + grpc, limit);
    EXPECT_GE(files, std::min<size_t>(limit / 2, 512));
    EXPECT_GT(grpc, limit / 4);
  }
}

}  // namespace
}  // namespace sparsefeed::server
