#include "offline/export/game_split.h"

#include <algorithm>
#include <cmath>

#include "stream/purposes.h"

namespace sparsefeed::offline {
namespace {

using chess::Record;

uint64_t later_games(std::span<const Record> records) {
  uint64_t count = 0;
  for (size_t i = 1; i < records.size(); ++i) count += starts_game(records[i - 1], records[i]);
  return count;
}

std::array<uint64_t, 3> ends_of_parts(uint64_t games, const config::Split& sizes) {
  std::array<uint64_t, 3> counts{};
  const auto wanted = [&](size_t part) {
    return sizes[part] / (sizes[0] + sizes[1] + sizes[2]) * static_cast<double>(games);
  };
  // The largest part takes what rounding leaves.
  const size_t largest = std::ranges::max_element(sizes) - sizes.begin();
  counts[largest] = games;
  for (size_t part = 0; part < sizes.size(); ++part) {
    if (part == largest || sizes[part] == 0) continue;
    counts[part] = std::min(std::max<uint64_t>(1, std::llround(wanted(part))), counts[largest]);
    counts[largest] -= counts[part];
  }
  return {counts[0], counts[0] + counts[1], games};
}

}  // namespace

// A ply that falls by one says nothing, for some files give every position the move number 1.
bool starts_game(const Record& previous, const Record& record) {
  const bool have_plies =
      !chess::Fields::from_bits(previous.missing | record.missing).has(chess::Field::kPly);
  return chess::count(record.occupied) > chess::count(previous.occupied) ||
         (have_plies && record.ply + 1 < previous.ply);
}

GameSplit::GameSplit(std::span<const PositionFile> files, const ExportJob& job, chess::Fields needs,
                     Findings& findings, const Session& session) {
  const filter::FilterTables everything;
  Scan scan(files, {},
            {.tables = &everything,
             .needs = needs,
             .digest =
                 [](const Stop&, formats::BlockContents& contents) {
                   return later_games(contents.filtered.records);
                 }},
            session.workers);
  session.terminal.begin("counting games");
  uint64_t games = 0;
  Record previous{};  // after an empty board, anything starts a game
  while (const std::optional<ScannedBlock> block = scan.next()) {
    findings.add(block->contents, job.stop_at_damage, session.terminal);
    findings.add_yield(files[block->stop.file], *block);
    const chess::Records& records = block->contents.filtered.records;
    if (block->stop.block == 0) previous = {};
    if (!records.empty()) {
      games += starts_game(previous, records.front());
      previous = records.back();
    }
    first_games_.push_back(games - 1);
    games += std::any_cast<uint64_t>(block->digest);
    session.terminal.advance(scan.done());
  }
  ends_ = ends_of_parts(games, job.split.value());
}

chess::Records GameSplit::select(size_t part, uint64_t place, const filter::FilterResult& block,
                                 const filter::FilterTables& tables) const {
  const Permutation order(games(), make_key(stream::kGameKey));
  const auto is_in_part = [&](uint64_t game) {
    return game < games() && std::ranges::upper_bound(ends_, order[game]) == ends_.begin() + part;
  };
  uint64_t game = first_games_[place];
  bool wanted = is_in_part(game);
  chess::Records kept;

  // The other parts' games are filtered too, so that the draws are those of an export with no
  // split.
  filter::Allowance unlimited(UINT64_MAX);
  size_t next = 0;
  for (const auto& [key, entries, labels] : block.runs) {
    filter::EntryFilter::Progress progress;
    for (const size_t end = next + entries; next < end;) {
      const size_t first = next++;
      if (first > 0 && starts_game(block.records[first - 1], block.records[first]))
        wanted = is_in_part(++game);
      while (next < end && !starts_game(block.records[next - 1], block.records[next])) ++next;
      filter::EntryFilter entry_filter(tables, key, unlimited, next - first, labels);
      entry_filter.progress() = progress;
      entry_filter.offer(std::span(block.records).subspan(first, next - first));
      progress = entry_filter.progress();
      const chess::Records passed = std::move(entry_filter).finish().records;
      if (wanted) kept.insert(kept.end(), passed.begin(), passed.end());
    }
  }
  return kept;
}

}  // namespace sparsefeed::offline
