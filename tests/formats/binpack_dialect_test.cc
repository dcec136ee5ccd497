#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "chess/fen.h"
#include "chess/notation.h"
#include "formats/binpack/layout.h"
#include "formats/binpack/stem.h"
#include "formats/catalog.h"
#include "support/games.h"

namespace sparsefeed::formats::binpack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

// A move after a chain's first, and its place in the list that the writer made for its piece.
struct Step {
  const char* move;
  int option;
  int options;
};

// Each score takes one group of five bits.
test::Bytes chain(const char* fen, const char* first, const std::vector<Step>& steps,
                  test::Entries& entries) {
  chess::Entry entry = chess::parse_fen(fen);
  entry.move = chess::parse_uci(entry.position, first);
  test::Bytes bytes(kStemBytes);
  write_stem({entry, static_cast<uint16_t>(steps.size())}, std::span(bytes).first<kStemBytes>());
  size_t used = 8 * kStemBytes;
  const auto put = [&](int value, int count) {
    for (; count-- > 0; ++used) {
      bytes.resize(used / 8 + 1);
      bytes.back() |= static_cast<uint8_t>((value >> count & 1) << (7 - used % 8));
    }
  };
  entries.push_back(entry);
  for (const Step& step : steps) {
    entry.position.play(entry.move);
    entry.move = chess::parse_uci(entry.position, step.move);
    ++entry.ply;
    entry.score = static_cast<int16_t>(entry.ply % 8 - entry.score);
    const chess::Bitboard ours = entry.position.us();
    put(chess::count(ours & (bit(entry.move.from()) - 1)), width(chess::count(ours)));
    put(step.option, width(step.options));
    put(fold(static_cast<int16_t>(entry.score + entries.back().score)), 5);
    entries.push_back(entry);
  }
  return bytes;
}

// The chain stands between two stretches of ordinary games, in one chunk with them.
Tally expect_read(const char* fen, const char* first, const std::vector<Step>& steps) {
  const test::Entries games = test::random_games(5, 8);
  test::Bytes bytes = test::to_binpack(games);
  test::Entries expected = test::unpacked(test::read_all(test::MemoryFile(bytes)).filtered.records);
  const test::Entries others = expected;
  const test::Bytes payload(bytes.begin() + kHeaderBytes, bytes.end());
  for (const test::Bytes& more : {chain(fen, first, steps, expected), payload})
    bytes.insert(bytes.end(), more.begin(), more.end());
  expected.insert(expected.end(), others.begin(), others.end());
  for (chess::Entry& entry : expected)
    entry.position.castling_rooks ^= entry.position.unorthodox_rooks();
  const auto length = static_cast<uint32_t>(bytes.size() - kHeaderBytes);
  std::memcpy(&bytes[kMagic.size()], &length, sizeof(length));

  BlockContents contents;
  for (const CpuLevel level : supported_cpu_levels()) {
    contents = test::read_as(format(), test::MemoryFile(bytes), {.level = level});
    EXPECT_TRUE(contents.damage.empty());
    EXPECT_EQ(test::unpacked(contents.filtered.records), expected);
  }
  return contents.notes;
}

TEST(BinpackDialects, RightsOfCornerRooksOutlastTheKingsMovesButNotTheRooks) {
  // On c2 the king has eight steps, and still its two rights. After a1a2 it has one.
  EXPECT_THAT(expect_read("7k/8/8/8/8/8/8/R1K4R w KQ - 0 1", "c1c2",
                          {{"h8g8", 2, 3},
                           {"c2c3", 6, 10},
                           {"g8f8", 3, 5},
                           {"a1a2", 6, 13},
                           {"f8e8", 3, 5},
                           {"c3c4", 6, 9}}),
              ElementsAre(Pair(HasSubstr("castling rights"), 7)));
}

TEST(BinpackDialects, TheOldRuleListsAnEnPassantCaptureThatBaresTheKing) {
  // The capture would clear the fourth rank for the rook, so today d4 has one move and not two.
  EXPECT_THAT(expect_read("8/8/8/8/k2p3R/8/4P3/4K3 w - - 0 1", "e2e4",
                          {{"d4d3", 0, 2},
                           {"e1d1", 0, 5},
                           {"a4a5", 3, 5},
                           {"h4h8", 8, 9},
                           {"a5b5", 2, 5},
                           {"h8h1", 0, 14},
                           {"b5c5", 4, 8},
                           {"d1d2", 3, 5},
                           {"c5d4", 2, 8},
                           {"h1h3", 8, 14}}),
              ElementsAre(Pair(HasSubstr("before May 2021"), 1)));
}

}  // namespace
}  // namespace sparsefeed::formats::binpack
