#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "chess/fen.h"
#include "formats/binpack/chunk_finder.h"
#include "formats/binpack/layout.h"
#include "support/errors.h"
#include "support/games.h"

namespace sparsefeed::formats::binpack {
namespace {

using test::Bytes;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Bytes operator+(Bytes a, const Bytes& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Bytes header(uint32_t length) {
  Bytes bytes = {'B', 'I', 'N', 'P', 0, 0, 0, 0};
  std::memcpy(&bytes[4], &length, 4);
  return bytes;
}

Bytes chunk_of(const Bytes& payload) {
  return header(static_cast<uint32_t>(payload.size())) + payload;
}

Bytes first(Bytes bytes, size_t count) {
  bytes.resize(count);
  return bytes;
}

// A chain's 34 bytes, then `movetext` for that many further entries.
Bytes chain(std::string_view fen, chess::Move move = {}, uint8_t count = 0,
            const Bytes& movetext = {}) {
  chess::Entry entry = chess::parse_fen(fen);
  entry.move = move;
  const Bytes file = test::to_binpack(std::span(&entry, 1));
  Bytes bytes(file.begin() + kHeaderBytes, file.end());
  bytes.back() = count;
  return bytes + movetext;
}

class BinpackDamage : public ::testing::Test {
 protected:
  // Returns the reports, after checking that this many good chunks came through.
  std::vector<std::string> read(const Bytes& bytes, size_t good_chunks) {
    const BlockContents contents = test::read_all(test::MemoryFile(bytes, "f"));
    EXPECT_EQ(contents.filtered.records.size(), good_chunks * entries.size());
    std::vector<std::string> reports;
    reports.reserve(contents.damage.size());
    for (const Damage& damage : contents.damage) reports.push_back(damage.message());
    return reports;
  }

  // Puts a payload between two good chunks.
  void expect_fault(const Bytes& payload, const std::string& cause) {
    EXPECT_THAT(read(good + chunk_of(payload) + good, 2),
                ElementsAre(testing::AllOf(
                    HasSubstr(fmt::format("the chunk at byte {} is damaged", good.size())),
                    HasSubstr("has " + cause))));
  }

  static Bytes with(Bytes bytes, size_t offset, uint8_t value) {
    bytes.at(offset) = value;
    return bytes;
  }

  const test::Entries entries = test::random_games(10, 8);
  const Bytes good = test::to_binpack(entries);
  const char* const kings = "k7/8/8/8/8/8/8/7K w";
  const chess::Move h1h2{chess::make_square(7, 0), chess::make_square(7, 1)};
};

TEST_F(BinpackDamage, ATruncatedChunkSaysHowMuchIsMissing) {
  EXPECT_THAT(read(good + first(good, 100), 1),
              ElementsAre(fmt::format(
                  "f: the chunk at byte {} needs {} bytes, 92 remain (an incomplete download?)",
                  good.size(), good.size() - 8)));
}

TEST_F(BinpackDamage, ACutAnywhereIsReportedOnce) {
  for (size_t size = 1; size < good.size(); ++size) {
    ASSERT_EQ(read(first(good, size), 0).size(), 1) << size;
    ASSERT_EQ(read(good + first(good, size), 1).size(), 1) << size;
  }
}

TEST_F(BinpackDamage, AChunkBeforeGarbageIsKeptAndTheGapReported) {
  EXPECT_THAT(read(good + Bytes(99, 'x') + good, 2),
              ElementsAre(HasSubstr(fmt::format("no chunk header at byte {}", good.size()))));
}

TEST_F(BinpackDamage, AFileAppendedToATruncatedOneIsFound) {
  EXPECT_THAT(read(good + first(good, 100) + good + good, 3),
              ElementsAre(HasSubstr("no header follows")));
}

TEST_F(BinpackDamage, AnImpossibleLengthIsNotFollowed) {
  EXPECT_THAT(read(good + header(0) + good, 2), ElementsAre(HasSubstr("claims 0 bytes")));
  EXPECT_THAT(read(header(UINT32_MAX) + good, 1),
              ElementsAre(HasSubstr("claims 4294967295 bytes")));
}

TEST_F(BinpackDamage, TheMagicInsideAPayloadIsNoChunk) {
  // The unused piece codes of a stem can hold anything.
  Bytes decoy = chain(kings);
  std::ranges::copy(header(50), decoy.begin() + 12);
  Bytes payload;
  const Bytes plain = chain(kings);
  while (payload.size() < kBlockBytes + 60) {
    const Bytes& next = payload.size() < kBlockBytes - 60 ? plain : decoy;
    payload.insert(payload.end(), next.begin(), next.end());
  }
  const BlockContents contents = test::read_all(test::MemoryFile(chunk_of(payload) + good));
  EXPECT_EQ(contents.filtered.entries, payload.size() / kStemBytes + entries.size());
  EXPECT_TRUE(contents.damage.empty());
}

TEST_F(BinpackDamage, AHeaderAcrossABlockBoundaryIsFoundOnce) {
  for (size_t offset = kBlockBytes - 9; offset <= kBlockBytes + 1; ++offset) {
    ASSERT_EQ(read(good + Bytes(offset - good.size()) + good + good, 3).size(), 1) << offset;
  }
}

TEST_F(BinpackDamage, LookingBackFindsTheGapThatReachesIntoABlockAndNoOther) {
  const Bytes stretch = test::to_binpack(test::random_games(3, 40));
  Bytes bytes = good + Bytes(2 * kBlockBytes);
  while (bytes.size() < 4 * kBlockBytes) bytes.insert(bytes.end(), stretch.begin(), stretch.end());
  const test::MemoryFile file(bytes);
  Bytes buffer;
  for (uint64_t block = 1; block <= 3; ++block) {
    EXPECT_TRUE(find_chunks({&file, block}, buffer, false).damage.empty());
    const std::vector<Damage> damage = find_chunks({&file, block}, buffer, true).damage;
    ASSERT_EQ(damage.size(), block < 3 ? 1 : 0) << block;
    for (const Damage& gap : damage) EXPECT_EQ(gap.offset, good.size());
  }
}

TEST_F(BinpackDamage, ABlockOfFalseHeadersIsGivenUp) {
  Bytes bytes = good;
  for (int i = 0; i < 1000; ++i) bytes = std::move(bytes) + header(41);
  EXPECT_THAT(read(bytes, 1),
              ElementsAre(HasSubstr("is damaged"), HasSubstr("too many broken chunks")));
}

TEST_F(BinpackDamage, ManyFaultsInOneBlockAreCounted) {
  Bytes bytes;
  for (int i = 0; i < 100; ++i) bytes = std::move(bytes) + chunk_of(Bytes(kStemBytes));
  EXPECT_THAT(read(bytes, 0).back(), HasSubstr("92 more faults"));
}

TEST_F(BinpackDamage, AStemMustBeAPosition) {
  expect_fault(Bytes(kStemBytes, 0xff), "more than 32 pieces");
  expect_fault(with(chain(kings), 8, 0xaa), "not exactly one king a side");
  const Bytes rook = chain("k7/8/8/8/8/8/8/R6K w");
  expect_fault(with(rook, 8, 0xa0), "a pawn on the first or last rank");
  expect_fault(with(chain("k7/8/8/8/8/8/8/1R5K w"), 8, 0xad),
               "a castling right without king and rook at home");
  expect_fault(with(chain("k7/8/8/8/P7/8/8/7K w"), 8, 0xca), "an impossible en passant pawn");
  expect_fault(with(chain(kings), 28, 0xc0), "an invalid result");
}

TEST_F(BinpackDamage, AContinuedStemsMoveMustFit) {
  expect_fault(chain(kings, {}, 1, {0}), "a first move that does not fit");
  expect_fault(chain("8/8/8/8/8/8/7k/7K w", h1h2, 1, {0}), "a move that takes a king");
  const chess::Move castling(chess::make_square(4, 0), chess::make_square(7, 0),
                             chess::Move::Kind::kCastling);
  expect_fault(chain("k7/8/8/8/8/8/8/4K1NR w K", castling, 1, {0}),
               "a move that takes a king or castles onto");
}

TEST_F(BinpackDamage, MovetextMustStayInItsListsAndItsChunk) {
  expect_fault(chain("knn5/8/8/8/8/8/8/7K w", h1h2, 1, {0xc0, 0}),
               "a move by a piece that is not there");
  expect_fault(chain(kings, h1h2, 1, {0xc0}), "a move that its piece cannot make");
  expect_fault(chain(kings, h1h2, 1, {0x3f, 0xff, 0xff, 0xff}), "a score of more than 16 bits");
  expect_fault(chain(kings, h1h2, 9, {0}), "more entries than the chunk has bytes for");
  expect_fault(chain(kings) + Bytes(33), "no room for its first entry");
}

}  // namespace
}  // namespace sparsefeed::formats::binpack
