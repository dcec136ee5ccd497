#include "formats/entry_sink.h"

#include <algorithm>

#include "base/random.h"
#include "formats/units.h"

namespace sparsefeed::formats {

void shorten(BlockContents& contents, size_t most_reports) {
  std::vector<Damage>& damage = contents.damage;
  std::ranges::stable_sort(damage, {}, &Damage::offset);
  if (contents.faults <= most_reports || most_reports == 0) return;
  damage.resize(most_reports);
  damage.shrink_to_fit();
  damage.back().cause +=
      fmt::format("; {} more faults follow close by", contents.faults - most_reports);
}

void note_left_out(BlockContents& contents, chess::Field field, uint64_t count) {
  if (count == 0) return;
  contents.notes[fmt::format("entries left out, which have no {0} (a fill for {0} keeps them)",
                             to_string(field))] += count;
}

std::optional<int16_t> fill_for_marks(const Interpretation& interpretation) {
  if (!interpretation.fills_marks || !interpretation.fill.score) return std::nullopt;
  return static_cast<int16_t>(*interpretation.fill.score);
}

EntrySink::EntrySink(const Format& format, const Block& block, const ReadOptions& options,
                     size_t most_entries)
    : file_(*block.file),
      splits_by_position_(options.tables.settings().games && !format.has_games),
      fills_marks_(fill_for_marks(*block.interpretation).has_value()),
      fill_{.score = static_cast<int16_t>(block.interpretation->fill.score.value_or(0)),
            .ply = static_cast<uint16_t>(block.interpretation->fill.ply.value_or(0)),
            .result = static_cast<int8_t>(block.interpretation->fill.result.value_or(0))},
      filled_(block.interpretation->fill.fields()),
      needs_(options.needs),
      watched_((filled_ | needs_).bits()),
      most_reports_(options.most_reports),
      entry_filter_(options.tables, make_key(block.key, 0), options.allowance,
                    options.expected_per_block == 0
                        ? most_entries
                        : std::min(most_entries, options.expected_per_block * 9 / 8),
                    labels_of(format, *block.interpretation)) {}

BlockContents EntrySink::finish(uint64_t bytes) && {
  contents_.filtered = std::move(entry_filter_).finish();
  lacking_[index(chess::Field::kScore)] += contents_.filtered.unscored;
  for (const chess::Field field : chess::kEveryField)
    note_left_out(contents_, field, lacking_[index(field)]);
  contents_.bytes = bytes;
  shorten(contents_, most_reports_);
  return std::move(contents_);
}

}  // namespace sparsefeed::formats
