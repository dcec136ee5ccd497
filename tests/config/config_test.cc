#include <gmock/gmock.h>

#include "config/filter.h"
#include "config/sources.h"
#include "config/toml_file.h"
#include "support/errors.h"
#include "support/files.h"

namespace sparsefeed::config {
namespace {

using chess::Convention;
using testing::ElementsAre;

class Config : public testing::Test {
 protected:
  Value toml(std::string_view text) const { return read_toml(folder.write("c.toml", text)); }
  Value value(const std::string& text) const { return toml("\nx = " + text).table({"x"}).at("x"); }
  static Value untyped(const std::string& text) { return {Value::Untyped{text}, {"--flag"}}; }
  Sources sources(std::string_view text) const {
    return read_sources(toml(text).table(with_source_keys({})));
  }

  test::TempFolder folder;
};

TEST_F(Config, AnUnknownKeyComesWithItsLineAndTheNearestName) {
  EXPECT_ERROR(toml("roots = []\n\nwrokers = 2\nabc = 1").table({"roots", "workers", "memory"}),
               kInvalidArgument, "c.toml:3: wrokers: unknown key; did you mean workers?");
}

TEST_F(Config, AKeyOfVeryManyPartsIsRefusedAndDotsElsewhereAreNot) {
  for (const std::string part : {"a.", "'a,='.", R"("a\"#".)"}) {
    std::string key;
    for (int i = 0; i < 100'000; ++i) key += part;
    for (const std::string& line : {key + "b = 1", "[" + key + "b]", "x = {" + key + "b = 1}"})
      EXPECT_ERROR(toml("\n" + line), kInvalidArgument, "c.toml:2: a key has more than 8 dotted");
  }
  const std::string dots(20, '.');
  const std::string list = fmt::format(
      "['{0}', \"\\\"{0}\", '''{0}\n'{0}'''', \"\"\"{0}\"\"\", 1.1, 2.2, 3.3, 4.4, 5.5, 6.6, 7.7, "
      "8.8] # '{0}",
      dots);
  EXPECT_EQ(value(list).list().size(), 12);
}

TEST_F(Config, AWrongTypeComesWithItsLine) {
  EXPECT_ERROR(value("'2'").integer(0, 9), kInvalidArgument,
               "c.toml:2: x: must be an integer, not \"2\"");
  EXPECT_ERROR(value("2.0").integer(0, 9), kInvalidArgument, "must be an integer, not 2.0");
  EXPECT_ERROR(value("10").integer(0, 9), kInvalidArgument, "must be from 0 to 9, not 10");
  EXPECT_ERROR(value("nan").number(), kInvalidArgument, "must be a number, not nan");
  EXPECT_ERROR(value("1").boolean(), kInvalidArgument, "must be true or false");
  EXPECT_ERROR(value("['a',\n3]").list()[1].text(), kInvalidArgument, "c.toml:3: x[1]: must be");
  EXPECT_ERROR(value("'c'").choice({"a", "b"}), kInvalidArgument, "one of \"a\", \"b\", not");
  EXPECT_ERROR(value("2020-01-01"), kInvalidArgument, "c.toml:2: x: no setting takes a date");
  EXPECT_ERROR(value("[1"), kInvalidArgument, "c.toml:2: not valid TOML");
}

TEST_F(Config, NoneCountsAsAbsent) {
  EXPECT_ERROR(value("'__none__'"), kInvalidArgument, "c.toml: the key x is missing");
}

TEST_F(Config, UntypedTextTakesTheTypeThatIsAskedFor) {
  EXPECT_EQ(untyped("7").integer(0, 9), 7);
  EXPECT_EQ(untyped("0.5").number(), 0.5);
  EXPECT_FALSE(untyped("false").boolean());
  EXPECT_EQ(untyped("/a:b").list()[1].path(), "b");
  EXPECT_ERROR(untyped("7x").integer(0, 9), kInvalidArgument, "--flag: must be an integer");
}

TEST_F(Config, SizesHaveUnits) {
  EXPECT_EQ(value("'1.5 GiB'").size(), uint64_t{3} << 29);
  EXPECT_EQ(value("'64m'").size(), 64 << 20);
  EXPECT_EQ(value("'4096'").size(), 4096);
  for (const char* same : {"'7K'", "'7 kb'", "'7Ki'", "'7KiB'", "'7168 B'"})
    EXPECT_EQ(value(same).size(), 7168) << same;
  EXPECT_EQ(value("4096").size(), 4096);
  for (const char* bad : {"'GiB'", "'1 XiB'", "'-1G'", "'99999999T'", "true", "''", "'1 2G'",
                          "'1e3'", "'inf'", "'nan'"})
    EXPECT_ERROR(value(bad).size(), kInvalidArgument, "must be a size");
}

TEST_F(Config, APathStartsAtTheFile) { EXPECT_EQ(value("'a'").path(), folder.path() / "a"); }

TEST_F(Config, WhatIsPrintedReadsBack) {
  const std::string text = R"({ "<a b>" = [ 1, 2.0, 0.98, true, "q\"\\\n" ], b = {} })";
  EXPECT_EQ(to_toml(value(text)), text);
}

TEST_F(Config, AWrittenFileReadsBackWithAllItsPaths) {
  const formats::Interpretation how{.format = "epd",
                                    .score_scale = 0.1 + 0.2,
                                    .result_view = formats::View::kWhite,
                                    .fill = {.move = "0000", .ply = 9}};
  Value::List paths;
  for (int i = 0; i < 100'000; ++i) paths.items.push_back({fmt::format("/\"é\\\t'/{}", i), {}});
  Value::Entries source = to_entries(how);
  source.add("files", paths);
  Value::Entries top;
  top.add("sources", Value::List{{Value(source, {})}});

  const Sources read = sources(to_toml_file(top));
  EXPECT_TRUE(std::ranges::equal(read.list.at(0).patterns, paths.items, {}, {}, &Value::text));
  EXPECT_EQ(read.interpretations.at(paths.items[0].text()), how);
}

TEST_F(Config, AFilterStartsFromItsConventionsDefaults) {
  const Value table = value("{ random_fen_skipping = 3, ply_y2 = 1, skip_no_score = false }");
  const filter::Settings settings = read_filter(table, Convention::kNnue2026);
  EXPECT_EQ(settings.random_fen_skipping, 3);
  EXPECT_EQ(settings.ply_curve[1].y, 1);
  EXPECT_FALSE(settings.skip_no_score);
  EXPECT_TRUE(settings.wld_filtered);
  EXPECT_FALSE(read_filter(table, Convention::kNnue2025).wld_filtered);
  EXPECT_ERROR(read_filter(value("{ pc_y1 = 1 }"), Convention::kNnue2025), kInvalidArgument,
               "c.toml:2: x: filter: pc_y0 to pc_y4 are for nnue-2026");
  EXPECT_ERROR(read_filter_values(value("{ early_fen_skipping = 70000 }")), kInvalidArgument,
               "c.toml:2: x.early_fen_skipping: ");
}

TEST_F(Config, SourcesAreOneOrAList) {
  EXPECT_THAT(sources("files = 'a'").list[0].patterns, ElementsAre("a"));
  const Sources two =
      sources("[[sources]]\nfiles = ['a', 'b']\n[[sources]]\nfiles = 'c'\nweight = 3");
  EXPECT_THAT(two.list[0].patterns, ElementsAre("a", "b"));
  EXPECT_EQ(two.list[1].weight, 3);
  EXPECT_ERROR(sources(""), kInvalidArgument, "give files");
  EXPECT_ERROR(sources("files = 'a'\nsources = []"), kInvalidArgument, "c.toml:1: files: ");
  EXPECT_ERROR(sources("[[sources]]\nfiles = 'a'\nweight = -1"), kInvalidArgument, "c.toml:3: ");
  EXPECT_ERROR(sources("[[sources]]\nfiles = 'a'\nweight = 0"), kInvalidArgument,
               "every weight is 0");
}

TEST_F(Config, ASourceSaysHowItsFilesAreRead) {
  const Sources read = sources(
      "sources = [{ files = 'a', score_scale = 2, result_view = 'white', fill = { ply = 9 } },"
      "{ files = 'b' }]");
  ASSERT_EQ(read.interpretations.size(), 1);
  EXPECT_EQ(read.interpretations.at("a"),
            (formats::Interpretation{
                .score_scale = 2, .result_view = formats::View::kWhite, .fill = {.ply = 9}}));
  EXPECT_ERROR(sources("files = 'a'\nfill = { result = 5 }"), kInvalidArgument, "c.toml:2: fill");
  EXPECT_ERROR(sources("sources = [{ files = 'a', score_scale = 2 }, { files = 'a' }]"),
               kInvalidArgument, "in another way");
}

TEST_F(Config, APartIsCheckedWithItsSplit) {
  const auto part = [&](std::string_view text) {
    return read_part(toml(text).table({"part", "split"}));
  };
  EXPECT_EQ(part("part = 'val'\nsplit = [2, 1, 1]")->begin, uint64_t{1} << 31);
  EXPECT_FALSE(part(""));
  EXPECT_ERROR(part("part = 'valid'"), kInvalidArgument, "c.toml:1: part: ");
  EXPECT_ERROR(part("split = [1, 1]"), kInvalidArgument, "c.toml:1: split: ");
}

}  // namespace
}  // namespace sparsefeed::config
