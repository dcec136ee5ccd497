#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "chess/fen.h"
#include "formats/catalog.h"
#include "formats/needs.h"
#include "storage/unpacker.h"
#include "support/errors.h"
#include "support/format_checks.h"

namespace sparsefeed::formats {
namespace {

using test::Bytes;
using test::MemoryFile;

Bytes bytes_of(std::string_view text) { return {text.begin(), text.end()}; }

// As bulletformat, its move number is the result and White's king, and its score the other king.
Bytes record_of_two_formats() {
  chess::Entry entry = chess::parse_fen("7k/8/8/8/8/8/8/K7 w - - 0 1");
  entry.score = 7;
  return test::write_as(marlin::format(), {&entry, 1}).bytes;
}

TEST(Detection, TheExtensionSettlesWhatTheContentCannot) {
  EXPECT_EQ(detect(MemoryFile(record_of_two_formats(), "a.BF")).format, &bullet::format());
  EXPECT_EQ(detect(MemoryFile(record_of_two_formats(), "a.marlin")).format, &marlin::format());
}

TEST(Detection, BarsAroundALoneScoreMakeATable) {
  const MemoryFile file(bytes_of("7k/8/8/8/8/8/8/K7 w - - 0 1 | 29 | a remark\n"), "a.csv");
  EXPECT_EQ(detect(file).format, &table::format());
}

TEST(Detection, ARealAmbiguityListsTheCandidatesAndANameEndsIt) {
  const MemoryFile file(record_of_two_formats(), "a.bin");
  EXPECT_ERROR(detect(file), kInvalidArgument,
               "a.bin: it could be bulletformat or marlinformat; name its format");
  EXPECT_EQ(detect(file, {.format = "marlinformat"}).format, &marlin::format());
  EXPECT_ERROR(detect(file, {.format = "marlin"}), kInvalidArgument, "not one of binpack, bin,");
}

TEST(Detection, AnUnknownFileIsNamedWithWhatWasTried) {
  const MemoryFile text(bytes_of("fen 8"), "a.txt");
  EXPECT_ERROR(detect(text), kInvalidArgument,
               "a.txt: cannot tell its format: tried binpack (it starts with 'fen ', not 'BINP'), "
               "plain (line 1: the entry has no 'e' line");
  EXPECT_ERROR(detect(MemoryFile(Bytes(99))), kInvalidArgument, "viriformat (the game at byte 0");
  EXPECT_ERROR(detect(MemoryFile(bytes_of("PK\x03\x04 and so on"), "a.pgn")), kInvalidArgument,
               "a zip archive");
}

TEST(Detection, DamageAtTheStartDoesNotHideTheFormat) {
  for (const Format* format : {&bin::format(), &bullet::format(), &marlin::format()}) {
    Bytes bytes = test::sample_file(*format, 1, 12);
    std::fill_n(bytes.begin(), 5000, 0);
    EXPECT_EQ(detect(MemoryFile(bytes)).format, format);
  }
}

TEST(Detection, AFewRecordsAmongOtherBytesMakeNoFormat) {
  Bytes bytes = test::sample_file(bin::format(), 1, 1);
  bytes.resize(40);
  bytes.resize(64);
  EXPECT_ERROR(detect(MemoryFile(bytes)), kInvalidArgument, "cannot tell its format");
  bytes.resize(4000);
  EXPECT_ERROR(detect(MemoryFile(bytes)), kInvalidArgument, "cannot tell its format");
}

TEST(Detection, ABoardIsNotTakenForAWrapping) {
  // They start with the bytes of UTF-16's mark, and of gzip's.
  for (const char* fen : {"rnbqkbnr/pppppppp/8/8/P7/8/1PPPPPPP/RNBQKBNR b KQkq - 0 1",
                          "k7/8/8/8/8/3P4/PP1P3P/RNBQK3 w - - 0 9"}) {
    const chess::Entry entry = chess::parse_fen(fen);
    const MemoryFile file(test::write_as(marlin::format(), {&entry, 1}).bytes);
    EXPECT_FALSE(Wrapping::of(file));
    EXPECT_EQ(detect(file).format, &marlin::format());
  }
}

TEST(Detection, ALackingFieldIsRefusedByNameUnlessItHasAFill) {
  const Detection detection = detect(MemoryFile(bytes_of("k7/8/8/8/8/8/8/7K w - - ce 3; [1.0]")));
  const Needs needs = needs_of(
      filter::Settings{.filtered = true, .wld_filtered = true, .early_fen_skipping = 3}, {});
  EXPECT_ERROR(require(needs, "a", detection, {}), kMismatch,
               "a: this epd file has no move (needed by the filter's filtered) and no ply (needed "
               "by the filter's wld_filtered, the filter's early_fen_skipping)");
  EXPECT_NO_THROW(require(needs, "a", detection, {.fill = {.move = "0000", .ply = 30}}));
}

}  // namespace
}  // namespace sparsefeed::formats
