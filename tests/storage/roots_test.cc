#include "storage/roots.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/files.h"

namespace sparsefeed {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

class RootsTest : public ::testing::Test {
 protected:
  RootsTest() {
    for (const char* name :
         {"data/b.x", "data/a.x", "data/.hidden.x", "data/[c].y", "data/sub/d.x",
          "data/sub/deep/e.x", "more/a.x", "more/f.x", "data-private/secret.x"}) {
      folder.write(name);
    }
  }

  Roots roots(Roots::Symlinks symlinks = Roots::Symlinks::kConfined) const {
    return Roots({top / "data", top / "more/"}, symlinks);
  }

  Names names(const Names& patterns) const {
    Names found;
    for (const FileLocation& file : roots().expand(patterns)) found.push_back(file.name);
    return found;
  }

  test::TempFolder folder;
  fs::path top = folder.path();
};

TEST_F(RootsTest, ARootGivenThroughALinkAndBackOpensNoOtherFolder) {
  fs::create_directory_symlink(top / "data/sub", top / "link");
  folder.write("data/more/g.x");
  const Roots winding({top / "link/../more"});
  EXPECT_EQ(winding.find("g.x").path, fs::canonical(top / "data/more/g.x"));
  EXPECT_ERROR(winding.find(top / "more/f.x"), kForbidden, "outside the server's roots");
}

TEST_F(RootsTest, ARelativePathComesFromTheFirstRootThatHasIt) {
  EXPECT_EQ(roots().find("a.x").path, top / "data/a.x");
  EXPECT_EQ(roots().find("./sub/../f.x").path, top / "more/f.x");
  EXPECT_EQ(roots().find(top / "more/a.x").path, top / "more/a.x");
}

TEST_F(RootsTest, GlobsAreSortedAndListsKeepTheirOrder) {
  EXPECT_EQ(names({"*.x"}), (Names{"a.x", "b.x", "f.x"}));
  EXPECT_EQ(names({"b.x", "s?b/*", "b.x"}), (Names{"b.x", "sub/d.x", "b.x"}));
  EXPECT_EQ(names({"**/*.x"}), (Names{"a.x", "b.x", "f.x", "sub/d.x", "sub/deep/e.x"}));
  EXPECT_EQ(names({"sub/**"}), (Names{"sub/d.x", "sub/deep/e.x"}));
  EXPECT_EQ(names({top / "more/[ef].x"}), (Names{top / "more/f.x"}));
  EXPECT_EQ(names({"[c].y"}), (Names{"[c].y"}));
}

TEST_F(RootsTest, APatternThatNamesNothingIsAnError) {
  EXPECT_ERROR(names({"a.x", "gone.x"}), kNotFound, "gone.x: no such file");
  EXPECT_ERROR(names({"*.z"}), kNotFound, "*.z: no file matches");
  EXPECT_ERROR(roots().find("*.x"), kNotFound, "no such file");
  EXPECT_ERROR(names({}), kInvalidArgument, "no files");
  EXPECT_ERROR(names({std::string("a.x\0b", 5)}), kInvalidArgument, "control character");
}

TEST_F(RootsTest, OutsideIsRefusedWhetherOrNotItExists) {
  for (const std::string& pattern :
       Names{"../data-private/secret.x", "../data-private/gone.x", "../*/secret.x", "sub/../../*",
             top / "data-private/secret.x", top / "*/a.x"}) {
    EXPECT_ERROR(names({pattern}), kForbidden, "outside the server's roots") << pattern;
  }
}

TEST_F(RootsTest, SymlinksLeadOutOnlyWhenAllowed) {
  fs::create_symlink(top / "more/f.x", top / "data/inside.l");
  fs::create_directory_symlink(top / "data-private", top / "data/out");
  EXPECT_EQ(roots().find("inside.l").path, top / "more/f.x");
  for (const char* pattern : {"out/secret.x", "out/gone.x", "out/*", "o*/secret.x"}) {
    EXPECT_ERROR(names({pattern}), kForbidden, "a symlink leads outside") << pattern;
  }
  const Roots trusting = roots(Roots::Symlinks::kFollowed);
  EXPECT_EQ(trusting.expand({"out/*"}).at(0).path, top / "data-private/secret.x");
  EXPECT_ERROR(trusting.find("../data-private/secret.x"), kForbidden, "outside");
}

TEST_F(RootsTest, ALinkThatIsSwappedInAfterTheCheckIsNotFollowed) {
  const FileLocation file = roots().find("a.x");
  const FileLocation in_folder = roots().find("sub/d.x");
  EXPECT_EQ(DiskFile(in_folder).name(), "sub/d.x");
  folder.write("data-private/d.x");
  fs::remove(top / "data/a.x");
  fs::create_symlink(top / "data-private/secret.x", top / "data/a.x");
  fs::remove_all(top / "data/sub");
  fs::create_directory_symlink(top / "data-private", top / "data/sub");
  EXPECT_ERROR(DiskFile{file}, kMismatch, "a.x: the file changed");
  EXPECT_ERROR(DiskFile{in_folder}, kNotFound, "sub/d.x: cannot open");
}

TEST_F(RootsTest, ALinkOutGivesOneAnswerWhateverIsBehindIt) {
  fs::create_directory_symlink(top, top / "data/out");
  fs::create_symlink("../data-private/gone", top / "data/broken");
  fs::create_symlink("loop", top / "loop");
  const std::string too_long(300, 'x');
  for (const std::string& pattern :
       Names{"broken", "broken/x", "out/loop", "out/data-private/" + too_long,
             "out/gone/" + too_long, "out/data-private/secret.x/x"}) {
    EXPECT_ERROR(names({pattern}), kForbidden, "a symlink leads outside") << pattern;
  }
}

TEST_F(RootsTest, ALinkLoopDoesNotTrapAGlob) {
  fs::create_directory_symlink(top / "data", top / "data/sub/loop");
  EXPECT_EQ(names({"**/**/**/e.x"}), (Names{"sub/deep/e.x"}));
}

}  // namespace
}  // namespace sparsefeed
