#include <gtest/gtest.h>

#include <set>

#include "chess/fen.h"
#include "chess/moves.h"
#include "formats/binpack/kernels.h"
#include "formats/emulated_avx512.h"
#include "support/games.h"

namespace sparsefeed::formats::binpack {
namespace {

using filter::FilterTables;
using filter::Settings;
using test::Bytes;

// Every rule alone, the trainers' defaults, a recipe, keeps, and calibration.
std::vector<FilterTables> all_tables() {
  Settings recipe = Settings::defaults(chess::Convention::kNnue2026);
  recipe.random_fen_skipping = 3;
  recipe.early_fen_skipping = 16;
  recipe.soft_early_fen_skipping = 70;
  filter::Histogram seen{};
  for (size_t pieces = 3; pieces < 32; ++pieces) seen[pieces] = pieces * pieces;

  std::vector<FilterTables> all;
  for (const Settings& settings :
       {Settings{}, Settings{.filtered = true}, Settings{.random_fen_skipping = 2},
        Settings{.wld_filtered = true}, Settings{.soft_early_fen_skipping = 32},
        Settings{.simple_eval_skipping = 500}, Settings{.skip_no_score = true},
        Settings{.skip_placeholder_zero = true}, Settings::defaults(chess::Convention::kNnue2025),
        recipe}) {
    all.emplace_back(settings, seen);
  }
  for (const char* keep :
       {"ply < 40 and not (capture and see < 0) and not placeholder_zero and 1 / (pieces - 1)",
        "placeholder_zero or in_check or castling or not capture and ply % 7 == 0"}) {
    const filter::OwnRules own{filter::parse_keep(keep)};
    all.emplace(all.begin() + 1, Settings::scored_only().with(own), seen);
    all.emplace(all.begin() + 1, recipe.with(own), seen);
    all.insert(all.begin() + 1, FilterTables::for_calibration(Settings().with(own)));
  }
  all.insert(all.begin() + 1, FilterTables().numbering());
  all.insert(all.begin() + 1, FilterTables(recipe, seen).numbering());
  all.push_back(FilterTables::for_calibration(recipe));
  return all;
}

// The lanes fill only when there are many chunks.
Bytes repeated(const Bytes& bytes, size_t times) {
  Bytes all;
  for (size_t i = 0; i < times; ++i) all.insert(all.end(), bytes.begin(), bytes.end());
  return all;
}

// False where it cannot.
bool emulate([[maybe_unused]] CpuLevel wanted) {
#ifdef __x86_64__
  if (wanted == CpuLevel::kAvx512) {
    kernels().add({"emulated", 100, [](CpuLevel level) { return level == CpuLevel::kAvx512; },
                   [](const Kernels::Next&, std::span<ChunkJob> jobs) {
                     test::run_emulated_avx512(jobs);
                     return std::monostate();
                   }});
    return true;
  }
#endif
  return false;
}

class BinpackKernel : public ::testing::TestWithParam<CpuLevel> {
 protected:
  void SetUp() override {
    const bool native = GetParam() <= cpu_level();
    if (!native && !emulate(GetParam())) GTEST_SKIP() << "this CPU cannot run it";
    ASSERT_EQ(kernels().lookup(GetParam())->front()->name,
              native ? to_string(GetParam()) : "emulated");
  }

  BlockContents expect_agreement(const Bytes& bytes, const FilterTables& tables) {
    const test::MemoryFile file(bytes);
    BlockContents expected = test::read_all(file, tables, CpuLevel::kPortable);
    const BlockContents actual = test::read_all(file, tables, GetParam());
    EXPECT_TRUE(actual.filtered == expected.filtered)
        << actual.filtered.records.size() << " records for " << expected.filtered.records.size();
    EXPECT_EQ(actual.damage, expected.damage);
    return expected;
  }
};

TEST_P(BinpackKernel, AgreesOnRandomGames) {
  const test::Entries entries = test::random_games(7, 1200);
  const Bytes bytes = test::to_binpack(entries, 4000);
  for (const FilterTables& tables : all_tables()) {
    const filter::FilterResult filtered = expect_agreement(bytes, tables).filtered;
    EXPECT_EQ(filtered.entries + filtered.unscored, entries.size());
    EXPECT_NE(filtered.records.empty(), !tables.calibrating());
  }
}

TEST_P(BinpackKernel, AgreesWithAnyNumberOfChunks) {
  const Bytes chunk = test::to_binpack(test::random_games(8, 6));
  for (size_t chunks = 1; chunks <= 35; ++chunks)
    expect_agreement(repeated(chunk, chunks), FilterTables());
}

TEST_P(BinpackKernel, AgreesOnAChainThatOutrunsThePlyCounter) {
  chess::Entry entry = chess::parse_fen("k7/8/8/8/8/8/8/7K w - - 0 8000");
  entry.result = 1;
  test::Entries entries;
  for (Random random(1); entry.ply != UINT16_MAX; ++entry.ply) {
    const std::vector<chess::Move> moves = legal_moves(entry.position);
    entry.move = moves[random.below(moves.size())];
    entry.score = static_cast<int16_t>(random.below(3) * 100);
    entries.push_back(entry);
    entry.position.play(entry.move);
    entry.result = static_cast<int8_t>(-entry.result);
  }
  Bytes bytes = test::to_binpack(entries);
  bytes[kHeaderBytes + 28] |= 0x3f;  // the stem's ply
  const BlockContents contents =
      expect_agreement(repeated(bytes, 4), FilterTables({.skip_placeholder_zero = true}));
  EXPECT_EQ(contents.filtered.records.back().ply, UINT16_MAX);
  expect_agreement(repeated(bytes, 4), FilterTables({.wld_filtered = true}));
  expect_agreement(repeated(bytes, 4), FilterTables({.early_fen_skipping = 40'000}));
}

// Up to 31 pieces a side, anywhere.
chess::Position scattered_position(Random& random) {
  chess::Position position;
  if (random.below(2) == 0)
    position = chess::parse_fen("r3k2r/8/8/8/8/8/8/R3K2R w KQkq -").position;
  const uint64_t pieces = 3 + random.below(30);
  const uint64_t white_eighths = random.below(9);
  for (uint64_t placed = chess::count(position.occupied()); placed < pieces;) {
    const auto square = static_cast<chess::Square>(random.below(64));
    const auto type = static_cast<chess::PieceType>(placed < 2 ? 5 : random.below(5));
    if ((position.occupied() & bit(square)) != 0) continue;
    if (type == chess::PieceType::kPawn && rank_of(square) % 7 == 0) continue;
    const bool black = placed < 2 ? placed == 1 : random.below(8) >= white_eighths;
    position.put(static_cast<chess::Color>(black), type, square);
    ++placed;
  }
  return position;
}

// Any moves that the format can hold, checks ignored, with scores of all sizes.
test::Entries wild_games(int games, Random& random) {
  constexpr std::array<int16_t, 8> kEdges = {
      INT16_MIN, INT16_MAX, chess::Entry::kNoScore, 0, 100, 101, -100, -101};
  test::Entries entries;
  for (int game = 0; game < games; ++game) {
    chess::Entry entry{.position = scattered_position(random),
                       .result = static_cast<int8_t>(game % 3 - 1)};
    for (int attempt = 0; attempt < 60; ++attempt) {
      const chess::Bitboard us = entry.position.us();
      const auto piece = static_cast<int>(random.below(chess::count(us)));
      const MoveOptions options(entry.position, chess::nth_square(us, piece));
      if (options.size() == 0) continue;
      entry.move = options[static_cast<int>(random.below(options.size()))];
      if (!can_continue_after(entry.position, entry.move)) continue;
      entry.score = random.below(3) == 0
                        ? kEdges[random.below(kEdges.size())]
                        : unfold(static_cast<uint16_t>(random.below(2 << random.below(16))));
      entries.push_back(entry);
      entry.position.play(entry.move);
      entry.result = static_cast<int8_t>(-entry.result);
      ++entry.ply;
    }
  }
  return entries;
}

TEST_P(BinpackKernel, AgreesOnAChainOfMoreBytesThanALaneCanCount) {
  chess::Entry entry = chess::parse_fen("q3k2q/pppppppp/8/8/8/8/PPPPPPPP/Q3K2Q w - - 0 1");
  test::Entries entries;
  for (Random random(1); entries.size() < 30'000; ++entry.ply) {
    std::vector<chess::Move> moves = legal_moves(entry.position);
    std::erase_if(moves,
                  [&](chess::Move move) { return rank_of(move.to()) != rank_of(move.from()); });
    ASSERT_FALSE(moves.empty());
    entry.move = moves[random.below(moves.size())];
    entry.score = 10'000;  // so that each difference takes four groups
    entries.push_back(entry);
    entry.position.play(entry.move);
  }
  const Bytes bytes = test::to_binpack(entries);
  ASSERT_GT(bytes.size(), UINT16_MAX + 10'000);
  EXPECT_EQ(expect_agreement(repeated(bytes, 3), FilterTables()).filtered.entries, 90'000);
}

TEST_P(BinpackKernel, AgreesOnWhereAKeepFails) {
  const test::MemoryFile file(test::to_binpack(test::random_games(3, 100), 600));
  // With two places that can fail, which one is named depends on how the entries are grouped.
  for (int rest = 0; rest < 32; ++rest) {
    const auto keep = filter::parse_keep(
        fmt::format("0.1 if 1 / (score % 64 - {}) + 1 / (ply % 8 - {}) else 0.05", rest, rest % 8));
    const FilterTables tables(Settings{.wld_filtered = true}.with({keep}));
    const auto failure_at = [&](CpuLevel level) -> std::string {
      try {
        test::read_all(file, tables, level);
      } catch (const Error& error) {
        return error.what();
      }
      return {};
    };
    EXPECT_NE(failure_at(CpuLevel::kPortable), "");
    EXPECT_EQ(failure_at(GetParam()), failure_at(CpuLevel::kPortable));
  }
}

TEST_P(BinpackKernel, AgreesOnPositionsAndScoresThatNoGameHas) {
  Random random(2);
  const test::Entries entries = wild_games(1000, random);
  const Bytes bytes = test::to_binpack(entries, 4000);
  ASSERT_LT(bytes.size(), 5 * entries.size()) << "the entries should be in chains";
  for (const FilterTables& tables : all_tables())
    EXPECT_TRUE(expect_agreement(bytes, tables).damage.empty());
}

// A short game in which each side castles as soon as it draws that move.
test::Entries game_with_castling(const std::string& fen, Random& random) {
  test::Entries entries;
  for (chess::Entry entry = chess::parse_fen(fen); entries.size() < 12; ++entry.ply) {
    const std::vector<chess::Move> moves = legal_moves(entry.position);
    if (moves.empty()) break;
    entry.move = moves[random.below(moves.size())];
    for (const chess::Move move : moves) {
      if (move.kind() == chess::Move::Kind::kCastling && random.below(3) == 0) entry.move = move;
    }
    entries.push_back(entry);
    entry.position.play(entry.move);
  }
  return entries;
}

TEST_P(BinpackKernel, AgreesOnCastlingWithAnyRights) {
  Random random(1);
  Bytes bytes;
  for (const char* rights : {"KQkq", "Kq", "Qk"}) {
    for (int game = 0; game < 100; ++game) {
      const std::string fen =
          fmt::format("r3k2r/pppppppp/8/8/8/8/PPPPPPPP/R3K2R {} {} -", "wb"[game % 2], rights);
      const Bytes chunk = test::to_binpack(game_with_castling(fen, random));
      bytes.insert(bytes.end(), chunk.begin(), chunk.end());
    }
  }
  for (const FilterTables& tables : all_tables())
    EXPECT_TRUE(expect_agreement(bytes, tables).damage.empty());
}

TEST_P(BinpackKernel, AgreesOnCastlingOntoAPieceAndOnOptionsPastTheRooks) {
  Random random(1);
  for (const char* rank : {"rn1qk2r", "r1b1k2r", "r3kb1r", "r3k1nr"}) {
    Bytes chunk = test::to_binpack(game_with_castling(
        fmt::format("{}/pppppppp/8/8/8/8/PPPPPPPP/R3K2R w KQkq -", rank), random));
    // The second entry's first byte holds its piece and its option.
    for (int first_byte = 0; first_byte < 256; ++first_byte) {
      chunk[kHeaderBytes + kStemBytes] = static_cast<uint8_t>(first_byte);
      expect_agreement(repeated(chunk, 4), FilterTables({.random_fen_skipping = 2}));
    }
  }
}

TEST_P(BinpackKernel, AgreesOnDamagedInput) {
  const Bytes clean = test::to_binpack(test::random_games(9, 60), 300);
  const std::vector<FilterTables> all = all_tables();
  std::set<std::string> causes;
  for (uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    Random random(make_key(seed));
    Bytes bytes = clean;
    for (int flip = 0; flip < 8; ++flip) {
      bytes[random.below(bytes.size())] ^= static_cast<uint8_t>(1 << random.below(8));
    }
    const size_t run = random.below(bytes.size() - 8);
    for (size_t i = run; i < run + 8; ++i)
      bytes[i] = static_cast<uint8_t>(seed % 3 ? random.next() : 255);

    std::ranges::copy(kMagic, bytes.begin());  // else it is not taken for binpack at all
    SCOPED_TRACE(seed);
    for (const Damage& damage : expect_agreement(bytes, all[seed % all.size()]).damage) {
      const size_t start = damage.cause.find(" has ");
      if (start != std::string::npos) causes.insert(damage.cause.substr(start, 20));
    }
  }
  EXPECT_GE(causes.size(), 12) << "the damage should reach nearly every kind of fault";
}

TEST_P(BinpackKernel, AgreesOnTheOriginalToolsFiles) {
  SKIP_WITHOUT_REFERENCE_DATA();
  const std::vector<FilterTables> all = all_tables();
  for (const auto& file : std::filesystem::directory_iterator(*test::reference_data() / "chess")) {
    if (file.path().extension() != ".binpack") continue;
    SCOPED_TRACE(file.path());
    const Bytes bytes =
        repeated(test::read_bytes(file.path()), file.file_size() < 100'000 ? 17 : 4);
    for (const FilterTables& tables : {all.front(), all[all.size() - 2], all.back()}) {
      EXPECT_TRUE(expect_agreement(bytes, tables).damage.empty());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Vector, BinpackKernel,
                         ::testing::Values(CpuLevel::kAvx2, CpuLevel::kAvx512),
                         [](const auto& level) { return std::string(to_string(level.param)); });

}  // namespace
}  // namespace sparsefeed::formats::binpack
