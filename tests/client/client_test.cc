#include "sparsefeed/client.h"

#include <gtest/gtest.h>

#include "support/files.h"

namespace sparsefeed::client {
namespace {

TEST(Client, AnInterpretationReachesTheServer) {
  const test::TempFolder folder;
  folder.write("book", "4k3/8/8/8/8/8/4P3/4K3 w - - ce 50;\n");
  const Client client = Client::local({.roots = {folder.path()}, .program = SPARSEFEED_PROGRAM});
  StreamOptions options{.sources = {{.patterns = {"book"}}}, .cyclic = false};
  EXPECT_THROW(client.fens(options), Error);

  options.interpretations["book"] = {
      .format = "epd", .score_scale = 2, .fill_move = "0000", .fill_ply = 7, .fill_result = -1};
  const FenBatch batch = client.fens(options).next().value();
  ASSERT_EQ(batch.size(), 1);
  EXPECT_EQ(batch.score[0], 100);
  EXPECT_EQ(batch.ply[0], 7);
  EXPECT_EQ(batch.result[0], -1);
}

}  // namespace
}  // namespace sparsefeed::client
