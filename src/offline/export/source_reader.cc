#include "offline/export/source_reader.h"

#include <algorithm>

#include "positions/keys.h"

namespace sparsefeed::offline {

SourceReader::SourceReader(const Setup& setup, size_t source, Cursor& cursor)
    : setup_(setup), number_(source), source_(setup.plan.sources[source]), cursor_(cursor) {
  if (setup_.plan.takes_samples() &&
      std::ranges::none_of(source_.files,
                           [](const PositionFile& file) { return file.wrapping.has_value(); }))
    places_.emplace(source_.files, setup_.plan.blocks_of(source_, setup_.part));
  start_scan();
  // What this block holds was counted before the job was cut off.
  if (cursor_.in_block) block_ = std::move(scan_->next().value().contents.filtered.records);
}

bool SourceReader::has_more() {
  while (cursor_.offset >= block_.size()) {
    if (!load_block()) return false;
  }
  return true;
}

uint64_t SourceReader::take(uint64_t most, chess::Records& out) {
  if (!has_more()) return 0;
  const auto rest = std::span(block_).subspan(cursor_.offset);
  const auto taken = rest.first(std::min<uint64_t>(most, rest.size()));
  out.insert(out.end(), taken.begin(), taken.end());
  cursor_.offset += taken.size();
  cursor_.taken += taken.size();
  return taken.size();
}

void SourceReader::start_next_pass() {
  cursor_ = {.taken = cursor_.taken, .pass = cursor_.pass + 1, .taken_before_pass = cursor_.taken};
  block_.clear();
  start_scan();
}

void SourceReader::start_scan() {
  const uint64_t seed = setup_.plan.job.seed;
  Route route{.wanted = setup_.plan.blocks_of(source_, setup_.part)};
  if (places_) {
    const Permutation order(std::max<uint64_t>(1, places_->size()),
                            positions::pass_key(seed, number_, cursor_.pass));
    route.stop_at = [this, order](uint64_t turn) { return stop_at_place(*places_, order[turn]); };
    route.turns = places_->size();
  }
  const auto key_of = [seed, source = number_, pass = cursor_.pass](const Stop& stop) {
    return positions::draw_key(seed, source, pass, stop.place);
  };
  const auto digest = [this, key_of](const Stop& stop, formats::BlockContents& contents) {
    refine(stop, key_of(stop), contents.filtered);
    return std::any();
  };
  scan_.emplace(source_.files, std::move(route),
                Reading{.tables = source_.dealt ? &everything_ : setup_.tables[number_].get(),
                        .needs = source_.needs,
                        .key_of = key_of,
                        .digest = digest,
                        .share = source_.share},
                setup_.session.workers, cursor_.stop);
}

bool SourceReader::load_block() {
  std::optional<ScannedBlock> block = scan_->next();
  if (!block) {
    cursor_.done = 1;
    return false;
  }
  // Under a split by game, each part reads all of the source.
  const bool is_first_reading =
      !source_.is_split_by_game || (!source_.dealt && &setup_.part == setup_.plan.parts.data());
  if (cursor_.pass == 0 && is_first_reading) {
    setup_.findings.add(block->contents, setup_.plan.job.stop_at_damage, setup_.session.terminal);
    setup_.findings.add_yield(source_.files[block->stop.file], *block);
  }
  block_ = std::move(block->contents.filtered.records);
  cursor_.in_block = true;
  cursor_.stop = block->stop;
  cursor_.offset = 0;
  cursor_.done = scan_->done();
  setup_.on_block();
  return true;
}

void SourceReader::refine(const Stop& stop, uint64_t key, filter::FilterResult& filtered) const {
  if (source_.dealt)
    filtered.records =
        source_.dealt->select(setup_.part.number, stop.place, filtered, *setup_.tables[number_]);
  // So that a block that is taken only in part gives a fair sample of itself.
  if (setup_.plan.job.shuffle && setup_.plan.takes_samples())
    shuffle(std::span(filtered.records), key);
}

}  // namespace sparsefeed::offline
