#include "support/games.h"

#include <algorithm>

#include "chess/fen.h"
#include "chess/moves.h"
#include "formats/binpack/writer.h"

namespace sparsefeed::chess {

void PrintTo(const Entry& entry, std::ostream* out) {
  *out << fmt::format("{} | {} | score {} | ply {} | result {}", to_fen(entry.position, entry.ply),
                      to_uci(entry.move), entry.score, entry.ply, entry.result);
}

}  // namespace sparsefeed::chess

namespace sparsefeed::test {
namespace {

constexpr std::array<std::string_view, 6> kStarts = {
    chess::kStartFen,
    "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 9",
    "r3k2r/1P4P1/8/8/8/8/1p4p1/R3K2R b KQkq - 0 20",
    "3rk3/p1p1p1pb/8/1P1P1P1K/1p1p1p1p/8/PBP1P1P1/3R4 w - - 0 30",
    "k7/pp6/8/3QQ3/2QNNQ2/1BRRRRB1/PPPPPPPP/NNNNKNNN w - - 250 140",
    "8/8/1k6/8/3p4/8/4P3/4K1B1 w - - 0 60",
};

int16_t next_score(int previous, Random& random) {
  const auto any = static_cast<int16_t>(random.next());
  switch (random.below(16)) {
    case 0:
      return chess::Entry::kNoScore;
    case 1:
    case 2:
      return 0;
    case 3:
      return any;
    case 4:
      return static_cast<int16_t>(any % 103);
    case 5:
      return static_cast<int16_t>(any % 1500);
    default:
      return static_cast<int16_t>(any % 20 - previous);
  }
}

}  // namespace

Entries random_games(uint64_t seed, size_t games) {
  Random random(make_key(seed));
  Entries entries;
  for (size_t game = 0; game < games; ++game) {
    chess::Entry entry = chess::parse_fen(kStarts[random.below(kStarts.size())]);
    entry.result = static_cast<int8_t>(static_cast<int>(random.below(3)) - 1);
    for (uint64_t left = 1 + random.below(random.below(4) == 0 ? 4 : 160); left > 0; --left) {
      const std::vector<chess::Move> moves = legal_moves(entry.position);
      if (moves.empty()) break;
      entry.move = moves[random.below(moves.size())];
      for (const chess::Move move : moves) {
        if (move.kind() != chess::Move::Kind::kOrdinary && random.below(6) == 0) entry.move = move;
      }
      entry.score = next_score(entry.score, random);
      entries.push_back(entry);
      entry.position.play(entry.move);
      entry.result = static_cast<int8_t>(-entry.result);
      ++entry.ply;
    }
  }
  return entries;
}

Bytes to_binpack(std::span<const chess::Entry> entries, size_t chunk_bytes) {
  Bytes bytes;
  formats::binpack::Writer writer(
      [&](std::span<const uint8_t> chunk) {
        bytes.insert(bytes.end(), chunk.begin(), chunk.end());
      },
      chunk_bytes);
  for (const chess::Entry& entry : entries) writer.add(entry);
  writer.finish();
  return bytes;
}

formats::BlockContents read_as(const formats::Format& format, const File& file,
                               const Reading& reading) {
  formats::BlockIndex block_index(format.next_index_entry);
  std::vector<formats::Block> blocks;
  for (uint64_t i = 0; i * reading.block_bytes < file.size(); ++i)
    blocks.push_back({&file, i, i, &reading.interpretation, &block_index, reading.block_bytes});
  filter::Allowance allowance(UINT64_MAX);
  formats::BlockContents all;
  for (formats::BlockContents& block :
       format.read(blocks, {.tables = reading.tables,
                            .allowance = allowance,
                            .level = reading.level,
                            .needs = reading.needs,
                            .most_reports = reading.most_reports})) {
    all.filtered.append(std::move(block.filtered));
    all.damage.insert(all.damage.end(), block.damage.begin(), block.damage.end());
    formats::add_to(all.notes, block.notes);
  }
  return all;
}

formats::BlockContents read_all(const File& file, const filter::FilterTables& tables,
                                CpuLevel level) {
  return read_as(*formats::detect(file).format, file,
                 {.tables = tables, .level = level, .most_reports = 8});
}

Written write_as(const formats::Format& format, std::span<const chess::Entry> entries) {
  Written written;
  const auto writer = format.make_writer([&](std::span<const uint8_t> bytes) {
    written.bytes.insert(written.bytes.end(), bytes.begin(), bytes.end());
  });
  for (const chess::Entry& entry : entries) writer->add(entry);
  writer->finish();
  written.losses = writer->losses();
  written.left_out = writer->left_out();
  return written;
}

Entries unpacked(std::span<const chess::Record> records) {
  Entries entries(records.size());
  std::ranges::transform(records, entries.begin(), chess::unpack);
  return entries;
}

}  // namespace sparsefeed::test
