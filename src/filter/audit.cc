#include "filter/audit.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "expression/evaluator.h"

namespace sparsefeed::filter {
namespace {

using chess::Entry;
using chess::Field;
using chess::Record;

// Tens up to 200, then hundreds up to 400.
size_t ply_bin(int ply) { return ply < 200 ? ply / 10 : std::min(18 + ply / 100, 22); }

// Each is twice as wide as the one before, which suits any unit of score.
constexpr int kFirstScoreWidth = 25;
constexpr int kScoreBinsASide = 11;  // the last is for mates

size_t score_bin(int score) {
  const auto size = static_cast<unsigned>(std::abs(score));
  const int doublings = static_cast<int>(std::bit_width(size / kFirstScoreWidth));
  const int step =
      size >= Entry::kLeastMate ? kScoreBinsASide : std::min(doublings + 1, kScoreBinsASide - 1);
  return kScoreBinsASide + (score > 0 ? step : score < 0 ? -step : 0);
}

// The edges are found from `bin_of`, so that the two cannot disagree.
template <class BinOf>
std::vector<Distribution::Bin> bins_of(int least, int most, const BinOf& bin_of) {
  std::vector<Distribution::Bin> bins;
  for (int value = least; value <= most; ++value) {
    if (bin_of(value) == bins.size()) bins.push_back({.least = value});
    bins.back().most = value;
  }
  for (Distribution::Bin& bin : bins) {
    bin.label = bin.least == bin.most ? std::to_string(bin.least)
                                      : fmt::format("{} to {}", bin.least, bin.most);
  }
  return bins;
}

std::array<Distribution, 4> empty_distributions() {
  std::array<Distribution, 4> all = {
      {{"piece_count", bins_of(0, 32, [](int pieces) -> size_t { return pieces; })},
       {"ply", bins_of(0, UINT16_MAX, ply_bin)},
       {"score", bins_of(INT16_MIN, INT16_MAX, score_bin)},
       {"result", bins_of(-1, 1, [](int result) -> size_t { return result + 1; })}}};
  auto& [pieces, ply, score, result] = all;
  ply.bins.back().label = fmt::format("{} and up", ply.bins.back().least);
  score.bins.front().label = "mated";
  score.bins.back().label = "mates";
  for (size_t i = 0; i < 3; ++i) result.bins[i].label = std::array{"loss", "draw", "win"}[i];
  return all;
}

template <class Counts>
void add_counts(Counts& sum, const Counts& more) {
  std::ranges::transform(sum, more, sum.begin(), std::plus());
}

}  // namespace

void Census::add(const Record& record) {
  ++entries_;
  ++piece_counts_[chess::count(record.occupied)];
  const auto missing = chess::Fields::from_bits(record.missing);
  plies_[ply_bin(record.ply)] += !missing.has(Field::kPly);
  scores_[score_bin(record.score)] +=
      !missing.has(Field::kScore) && record.score != Entry::kNoScore;
  results_[record.result + 1] += !missing.has(Field::kResult);
  results_by_score_[3 * score_bin(record.score) + record.result + 1] +=
      !missing.has(Field::kResult) && !missing.has(Field::kScore) &&
      record.score != Entry::kNoScore;
}

void Census::add(std::span<const Record> records) {
  for (const Record& record : records) add(record);
}

void Census::add(const Census& other) {
  entries_ += other.entries_;
  add_counts(piece_counts_, other.piece_counts_);
  add_counts(plies_, other.plies_);
  add_counts(scores_, other.scores_);
  add_counts(results_, other.results_);
  add_counts(results_by_score_, other.results_by_score_);
}

std::array<Distribution, 4> Census::distributions() const {
  static const std::array<Distribution, 4> empty = empty_distributions();
  const std::array<std::span<const uint64_t>, 4> counts = {piece_counts_, plies_, scores_,
                                                           results_};
  std::array<Distribution, 4> all = empty;
  for (size_t i = 0; i < all.size(); ++i) {
    for (size_t bin = 0; bin < counts[i].size(); ++bin) all[i].bins[bin].count = counts[i][bin];
    all[i].missing = entries_ - std::accumulate(counts[i].begin(), counts[i].end(), uint64_t{0});
  }
  return all;
}

std::string Audit::Rule::label() const {
  constexpr size_t kLongestTerm = 48;
  if (term.empty()) return std::string(name);
  return fmt::format("{}: {}{}", name, term.substr(0, kLongestTerm),
                     term.size() > kLongestTerm ? "..." : "");
}

void Audit::add(const Audit& other) {
  rules.resize(std::max(rules.size(), other.rules.size()));
  for (size_t i = 0; i < other.rules.size(); ++i)
    rules[i] = {other.rules[i].name, rules[i].removed + other.rules[i].removed,
                other.rules[i].term};
  all.add(other.all);
  delivered.add(other.delivered);
}

struct Auditor::Survivors {
  std::vector<Record> records;
  std::vector<uint8_t> placeholders;
  std::vector<KeepQueue::Odds> odds;
};

Auditor::Auditor(const FilterTables& tables) : tables_(tables) {
  const Settings& wanted = tables.settings();
  const auto stage = [&](bool on, std::string_view name, Test test, const Settings& settings) {
    if (on) stages_.push_back({name, test, FilterTables(settings)});
  };
  stage(wanted.skip_no_score, "skip_no_score", Test::kNoScore, {});
  stage(wanted.skip_placeholder_zero, "skip_placeholder_zero", Test::kPlaceholder, {});
  Settings so_far{.early_fen_skipping = wanted.early_fen_skipping, .ply_curve = wanted.ply_curve};
  stage(wanted.early_fen_skipping >= 0, "early_fen_skipping", Test::kChance, so_far);
  stage(wanted.filtered, "filtered", Test::kBoard, {.filtered = true});
  stage(wanted.simple_eval_skipping > 0, "simple_eval_skipping", Test::kBoard,
        {.simple_eval_skipping = wanted.simple_eval_skipping});
  so_far.soft_early_fen_skipping = wanted.soft_early_fen_skipping;
  stage(wanted.soft_early_fen_skipping > 0, "soft_early_fen_skipping", Test::kChance, so_far);
  so_far.wld_filtered = wanted.wld_filtered;
  so_far.wld_judges_fills = wanted.wld_judges_fills;
  stage(wanted.wld_filtered, "wld_filtered", Test::kChance, so_far);
  so_far.random_fen_skipping = wanted.random_fen_skipping;
  stage(wanted.random_fen_skipping > 0, "random_fen_skipping", Test::kChance, so_far);
  unbalanced_ = FilterTables(so_far);

  for (const Stage& each : stages_) rules_.push_back({each.name});
  if (wanted.own.keep) {
    for (const std::string& term : wanted.own.keep->terms()) rules_.push_back({"keep", 0, term});
  }
  if (wanted.balances())
    rules_.push_back({wanted.own.balance ? "balance" : "balance_piece_counts"});
}

Audit Auditor::audit_runs(const FilterResult& unfiltered) const {
  Audit sum = audit({}, 0);
  std::span<const Record> rest = unfiltered.records;
  for (const auto& [key, entries, labels] : unfiltered.runs) {
    sum.add(audit(rest.first(entries), key, labels));
    rest = rest.subspan(entries);
  }
  return sum;
}

Audit Auditor::audit(std::span<const Record> records, uint64_t key, const Labels& labels) const {
  Audit result{rules_};
  Survivors survivors;
  EntryFilter::Progress history;
  for (Record record : records) {
    const Seen seen = labels.seen(record);
    if (labels.changes_records()) labels.deliver(record);
    result.all.add(record);
    if (rules_.empty()) continue;
    const bool no_score = record.score == Entry::kNoScore;
    const bool placeholder = history.follow(seen, tables_.settings());
    const Chance drawn = draw(key, history.ordinal++);
    const auto first = std::ranges::find_if(stages_, [&](const Stage& stage) {
      if (stage.test == Test::kNoScore) return no_score;
      if (stage.test == Test::kPlaceholder) return placeholder;
      if (stage.test == Test::kBoard) return !stage.tables.admits(record);
      return drawn >= stage.tables.chance_of(seen, chess::count(record.occupied));
    });
    if (first != stages_.end()) {
      ++result.rules[first - stages_.begin()].removed;
      continue;
    }
    survivors.records.push_back(record);
    survivors.placeholders.push_back(placeholder ? 1 : 0);
    survivors.odds.push_back({tables_.weight_of(seen), drawn, chess::count(record.occupied)});
    if (survivors.records.size() == KeepQueue::kCapacity) apply_last_rules(survivors, result);
  }
  apply_last_rules(survivors, result);
  if (rules_.empty()) result.delivered = result.all;
  return result;
}

void Auditor::apply_last_rules(Survivors& survivors, Audit& audit) const {
  auto& [records, placeholders, odds] = survivors;
  std::vector<expression::Word> chances(records.size(), kCertain);
  std::vector<uint16_t> last_terms(records.size());
  const std::vector<uint8_t> sources(records.size(), tables_.settings().source);
  if (const Keep& keep = tables_.settings().own.keep)
    expression::Evaluator(*keep).run({records, placeholders, sources}, chances, last_terms);
  for (size_t i = 0; i < records.size(); ++i) {
    const Chance weight = both(odds[i].weight, static_cast<Chance>(chances[i]));
    if (odds[i].drawn >= unbalanced_.chance_of(weight, odds[i].pieces)) {
      ++audit.rules[stages_.size() + last_terms[i]].removed;
    } else if (odds[i].drawn >= tables_.chance_of(weight, odds[i].pieces)) {
      ++audit.rules.back().removed;
    } else {
      audit.delivered.add(records[i]);
    }
  }
  records.clear();
  placeholders.clear();
  odds.clear();
}

}  // namespace sparsefeed::filter
