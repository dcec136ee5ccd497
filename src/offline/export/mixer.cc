#include "offline/export/mixer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sparsefeed::offline {
namespace {

// The sources take turns this finely. Each turn cuts a game, which costs a binpack about 1 %.
constexpr uint64_t kRoundPerSource = 1024;

positions::SourceTables tables_of(Plan& plan, const Plan::OutputPart& part,
                                  const Session& session) {
  std::vector<SourceToSample> sources;
  sources.reserve(plan.sources.size());
  for (size_t i = 0; Plan::OpenedSource & source : plan.sources) {
    positions::SourceFilter rules{plan.job.rules(i), !plan.job.sources[i].rules.empty()};
    rules.settings.source = static_cast<uint8_t>(plan.job.sources[i].number);
    if (source.is_split_by_game && !source.dealt)
      rules.settings.games = {part.blocks.value().begin, part.blocks.value().end};
    sources.push_back({source.files, plan.blocks_of(source, part), std::move(rules), source.needs,
                       plan.job.sources[i++].named.weight});
  }
  return calibrate(sources, session);
}

}  // namespace

Mixer::Mixer(Plan& plan, const Plan::OutputPart& part, const Session& session, State& state,
             Findings& findings)
    : plan_(plan),
      part_(part),
      state_(state),
      tables_(tables_of(plan, part, session)),
      setup_{plan,    part,     tables_,
             session, findings, [this] { setup_.session.terminal.advance(done()); }} {
  state_.cursors.resize(plan.sources.size());
  state_.given.resize(plan.sources.size());
  for (SourceReader::Cursor& cursor : state_.cursors)
    readers_.emplace_back(setup_, readers_.size(), cursor);
  // Now, for a source with a small share may have its first turn late.
  for (size_t i = 0; i < readers_.size(); ++i) {
    if (state_.cursors[i].taken == 0 && !readers_[i].has_more()) fail_barren(i);
  }
}

void Mixer::fill(chess::Records& out, uint64_t enough, uint64_t most) {
  const uint64_t wanted = part_.positions.value_or(UINT64_MAX);
  while (!state_.finished && out.size() < enough) {
    const uint64_t room = std::min(most - out.size(), wanted - given());
    if (plan_.job.is_mix()) {
      mix_round(std::min(room, kRoundPerSource * readers_.size()), out);
    } else {
      state_.finished = readers_[0].take(room, out) == 0;
      state_.given[0] = state_.cursors[0].taken;
    }
    if (given() == wanted) state_.finished = true;
  }
  for (size_t i = 0; state_.finished && i < readers_.size(); ++i) {
    if (state_.given[i] == 0) Plan::fail_small_share(plan_.sources[i], part_, given());
  }
}

uint64_t Mixer::given() const {
  return std::accumulate(state_.given.begin(), state_.given.end(), uint64_t{0});
}

double Mixer::done() const {
  const double of_wanted =
      part_.positions ? static_cast<double>(given()) / static_cast<double>(*part_.positions) : 0;
  if (part_.positions && plan_.job.is_mix()) return of_wanted;
  return std::max(of_wanted,
                  std::ranges::max(state_.cursors, {}, &SourceReader::Cursor::done).done);
}

// So that, after `count` more, each source is within about one position of its share.
std::vector<uint64_t> Mixer::apportion(uint64_t count) const {
  const auto total = static_cast<double>(given() + count);
  std::vector<uint64_t> counts(readers_.size());
  std::vector<double> owed(readers_.size());
  for (size_t i = 0; i < readers_.size(); ++i) {
    owed[i] = plan_.sources[i].share * total - static_cast<double>(state_.given[i]);
    counts[i] = std::min(count, static_cast<uint64_t>(std::max(0.0, owed[i])));
    owed[i] -= static_cast<double>(counts[i]);
    count -= counts[i];
  }
  for (; count > 0; --count) {
    const auto most = std::ranges::max_element(owed);
    ++counts[most - owed.begin()];
    *most -= 1;
  }
  return counts;
}

void Mixer::mix_round(uint64_t count, chess::Records& out) {
  const std::vector<uint64_t> counts = apportion(count);
  std::vector<chess::Records> slices(readers_.size());
  double final_total = HUGE_VAL;
  for (size_t i = 0; i < readers_.size(); ++i) {
    draw(i, counts[i], slices[i]);
    if (slices[i].size() == counts[i]) continue;
    state_.finished = true;
    final_total = std::min(final_total,
                           static_cast<double>(state_.cursors[i].taken) / plan_.sources[i].share);
  }
  for (size_t i = 0; i < readers_.size(); ++i) {
    // When one source has run out, the others give only what matches it.
    const double owed =
        std::round(final_total * plan_.sources[i].share) - static_cast<double>(state_.given[i]);
    slices[i].resize(
        static_cast<size_t>(std::clamp(owed, 0.0, static_cast<double>(slices[i].size()))));
    state_.given[i] += slices[i].size();
    out.insert(out.end(), slices[i].begin(), slices[i].end());
  }
}

// A source starts again only if the job says how much to write.
void Mixer::draw(size_t source, uint64_t count, chess::Records& out) {
  const SourceReader::Cursor& cursor = state_.cursors[source];
  // A harsh filter can leave a small source's pass empty by chance, but not this many.
  constexpr uint64_t kMostEmptyPasses = 64;
  for (uint64_t empty_passes = 0; out.size() < count;) {
    if (readers_[source].take(count - out.size(), out) > 0) continue;
    empty_passes = cursor.taken == cursor.taken_before_pass ? empty_passes + 1 : 0;
    if (empty_passes == kMostEmptyPasses) fail_barren(source);
    if (!part_.positions) return;
    readers_[source].start_next_pass();
  }
}

void Mixer::fail_barren(size_t source) const {
  const Plan::OpenedSource& barren = plan_.sources[source];
  std::string advice;
  if (plan_.job.rules(source).has_rules())
    advice +=
        "; the filter may be too strict (`sparsefeed inspect` shows what each rule or term of keep "
        "removes)";
  if (part_.blocks) {
    advice += barren.is_split_by_game
                  ? "; the part may need a larger share"
                  : "; the part may need a larger share, or split_by = \"game\"";
  }
  Findings findings = plan_.findings;
  findings.add(setup_.findings);
  if (findings.faults > 0)
    advice += "; " + count_text(findings.faults, "damaged place") + " skipped";
  for (const auto& [name, count] : findings.notes) advice += fmt::format("; {} {}", count, name);
  fail(ErrorKind::kMismatch, "{} gives no positions{}{}", barren.name,
       part_.blocks ? " for the part " + part_.name : "", advice);
}

std::vector<std::string> Mixer::warnings() const {
  std::vector<std::string> all;
  const auto warn = [&](const std::string& text) {
    all.push_back(part_.blocks ? part_.name + ": " + text : text);
  };
  if (part_.positions && given() < *part_.positions) {
    warn(fmt::format("{} were asked for, but there are only {}",
                     count_text(*part_.positions, "position"), count_text(given())));
  }
  for (size_t i = 0; i < readers_.size(); ++i) {
    const SourceReader::Cursor& cursor = state_.cursors[i];
    const std::string& name = plan_.sources[i].name;
    if (cursor.pass > 0) {
      warn(fmt::format("{} ran out and was started again, {} in all, so positions repeat", name,
                       count_text(cursor.pass, "time")));
    } else if (plan_.takes_samples() && !readers_[i].reads_in_any_order() && cursor.done < 1) {
      warn(
          fmt::format("{} can only be read in order, so its share comes from its beginning", name));
    }
  }
  return all;
}

}  // namespace sparsefeed::offline
