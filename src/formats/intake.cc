#include "formats/intake.h"

#include <algorithm>
#include <cstdlib>

#include "base/random.h"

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

int16_t scale_score(int16_t score, double scale) {
  constexpr int kLeastMate = chess::Entry::kLeastMate;
  if (std::abs(score) >= kLeastMate) return score;
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): docs/order.md defines it so.
  const int size = std::min(static_cast<int>(std::abs(score) * scale + 0.5), kLeastMate - 1);
  return static_cast<int16_t>(score < 0 ? -size : size);
}

Intake::Intake(const Block& block, const ReadOptions& options, size_t most_entries)
    : file_(*block.file),
      scale_(block.interpretation->score_scale),
      fill_{.score = static_cast<int16_t>(block.interpretation->fill.score.value_or(0)),
            .ply = static_cast<uint16_t>(block.interpretation->fill.ply.value_or(0)),
            .result = static_cast<int8_t>(block.interpretation->fill.result.value_or(0))},
      filled_(block.interpretation->fill.fields()),
      needs_(options.needs),
      watched_((filled_ | needs_).bits()),
      most_reports_(options.most_reports),
      sifter_(options.sieve, make_key(block.key, 0), options.allowance,
              options.expected_per_block == 0
                  ? most_entries
                  : std::min(most_entries, options.expected_per_block * 9 / 8)) {}

BlockContents Intake::finish(uint64_t bytes) && {
  for (const chess::Field field : chess::kEveryField) {
    if (lacking_[index(field)] == 0) continue;
    contents_.notes[fmt::format("entries left out, which have no {0} (a fill for {0} keeps them)",
                                to_string(field))] = lacking_[index(field)];
  }
  contents_.harvest = std::move(sifter_).finish();
  contents_.bytes = bytes;
  shorten(contents_, most_reports_);
  return std::move(contents_);
}

}  // namespace sparsefeed::formats
