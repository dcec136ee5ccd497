#pragma once

#include <atomic>
#include <cstdlib>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/prefetch.h"
#include "chess/record.h"
#include "filter/keep_queue.h"

namespace sparsefeed::filter {

// What the filter made of a run of entries.
struct FilterResult {
  // The entries that shared one key for their draws.
  struct Run {
    uint64_t key = 0;
    uint32_t entries = 0;
    Labels labels;  // still to be applied to its records

    bool operator==(const Run&) const = default;
  };

  void append(FilterResult later) {
    for (const uint32_t number : later.numbers)
      numbers.push_back(static_cast<uint32_t>(entries + unscored) + number);
    in_other_parts += later.in_other_parts;
    entries += later.entries;
    unscored += later.unscored;
    runs.insert(runs.end(), later.runs.begin(), later.runs.end());
    for (size_t i = 0; i < histogram.size(); ++i) histogram[i] += later.histogram[i];
    if (records.empty()) {
      records = std::move(later.records);
    } else {
      records.insert(records.end(), later.records.begin(), later.records.end());
    }
  }

  uint64_t entries = 0;
  uint64_t unscored = 0;        // see FilterTables::counts_marks; these are not in `entries`
  uint64_t in_other_parts = 0;  // of `entries`, under a split by game
  std::vector<Run> runs;
  chess::Records records;
  PooledVector<uint32_t> numbers;  // of the records, among all entries, if the tables give them
  Histogram histogram{};           // in place of records, when calibrating

  bool operator==(const FilterResult&) const = default;
};

// Caps the room that several EntryFilters take between them, for a chunk does not say how many
// entries it holds. Thread-safe.
class Allowance {
 public:
  // Twice the largest shuffle window, for a keep rate is only an estimate.
  static constexpr uint64_t kMostRecords = uint64_t{1} << 27;

  explicit Allowance(uint64_t records = kMostRecords) : limit_(records) {}

  void take(uint64_t records) {
    if (taken_.fetch_add(records, std::memory_order_relaxed) + records > limit_) {
      fail(ErrorKind::kLimit,
           "one window would need room for more than {} positions; the files' chunks are far "
           "larger than usual, or their keep rates far apart",
           limit_);
    }
  }

 private:
  uint64_t limit_;
  std::atomic<uint64_t> taken_ = 0;
};

// Passes one run of entries (a block, or a binpack chunk) through the filter, in file order.
// It is inline so that each kernel compiles it with its own instructions.
class EntryFilter {
 public:
  static constexpr int kLargeScore = 100;

  // How far it has come. A vector kernel takes this over for a stretch, and hands it back.
  struct Progress {
    // Notes the next entry, but for its ordinal. True if its score is a placeholder zero.
    bool follow(const Seen& seen, const Settings& settings) {
      // Plies stop counting at their largest value, but the game goes on.
      const bool same_game = seen.ply > previous_ply || seen.ply == UINT16_MAX;
      previous_ply = static_cast<uint16_t>(seen.ply);
      if (seen.filled && !settings.placeholder_judges_fills) return false;
      const bool placeholder =
          seen.score == 0 && seen.result != 0 && same_game && last_real_score_large;
      if (seen.score != chess::Entry::kNoScore && !placeholder) {
        last_real_score_large = std::abs(seen.score) > kLargeScore;
      }
      return placeholder;
    }

    uint32_t ordinal = 0;
    uint16_t previous_ply = 0;
    bool last_real_score_large = false;
  };

  // `expected` is a guess at the number of records, which saves growing the list.
  EntryFilter(const FilterTables& tables, uint64_t key, Allowance& allowance, size_t expected = 0,
              const Labels& labels = {})
      : tables_(&tables),
        key_(key),
        allowance_(&allowance),
        expected_(expected),
        labels_(labels),
        keeps_all_(tables.keeps_all()),
        notes_checks_(tables.notes_checks()) {}

  const FilterTables& tables() const { return *tables_; }
  uint64_t key() const { return key_; }
  Progress& progress() { return progress_; }

  // False if the next entry is sure to reach neither the records nor the queue, going by its draw.
  bool may_keep(const chess::Entry& entry) const {
    if (tables_->calibrating()) return tables_->uses_queue();
    return draw(key_, progress_.ordinal) <
           tables_->chance_at_most(entry.ply, chess::count(entry.position.occupied()));
  }

  // Takes the next Entry, or the next Record, which needs no packer. `pack` is like a
  // chess::Packer.
  void offer(const auto& entry, const auto& pack) {
    const Settings& settings = tables_->settings();
    const bool unscored = entry.score == chess::Entry::kNoScore && settings.skip_no_score;
    const uint32_t ordinal = progress_.ordinal++;
    if (keeps_all_) {
      filtered_.unscored += unscored ? 1 : 0;
      if (!unscored) write(entry, pack, next_record());
      return;
    }
    const Seen seen = labels_.seen(entry);
    const bool placeholder = progress_.follow(seen, settings);
    if (unscored) return note_marks(1);
    if (placeholder && tables_->bound().drops_placeholders) return;
    if (tables_->uses_queue()) return offer_to_queue(entry, pack, seen, ordinal, placeholder);
    const int pieces = chess::count(occupied_in(entry));
    if (tables_->calibrating()) {
      if (tables_->admits(entry)) calibrate(pieces, tables_->chance_of(seen, pieces));
      return;
    }
    const Chance drawn = draw(key_, ordinal);
    if (drawn < tables_->chance_at_most(entry.ply, pieces) &&
        drawn < tables_->chance_of(seen, pieces) && tables_->admits(entry)) {
      write(entry, pack, next_record());
    }
  }

  void offer(std::span<const chess::Record> records) {
    if (!keeps_all_) {
      for (const chess::Record& record : records) offer(record, nullptr);
      return;
    }
    progress_.ordinal += static_cast<uint32_t>(records.size());
    chess::Records& kept = filtered_.records;
    const auto added = append(records);
    if (!tables_->settings().skip_no_score) return;
    const auto marks =
        std::ranges::remove(added, kept.end(), chess::Entry::kNoScore, &chess::Record::score);
    filtered_.unscored += marks.size();
    kept.erase(marks.begin(), marks.end());
  }

  // Under a split by game, this must come before a game's entries. It is as for GamePart::contains.
  void begin_game(const auto& game) {
    if (const auto& games = tables_->settings().games) is_in_part_ = games->contains(game);
  }

  // For an entry that is not offered. It has no ordinal, but a number.
  void pass_over() { ++passed_over_; }

  // Gives up its queue, once the last entry has been offered.
  void end_of_entries() {
    if (queue_) settle();
    queue_.reset();
  }

  // The next five are also for a kernel that counts and draws for the entries itself.

  void note_marks(uint32_t count) { filtered_.unscored += tables_->counts_marks() ? count : 0; }

  // Has `offer` tell `keep` of checks, as the kernel does: a queue needs every entry's, or none.
  void always_note_checks() { notes_checks_ = tables_->keep_names_checks(); }

  // Where the tables use a queue. `write` fills in a Record, which is dropped unless `may_win`.
  void enqueue(const auto& write, KeepQueue::Odds odds, uint32_t ordinal, bool placeholder,
               std::optional<bool> in_check, bool may_win) {
    if (!queue_) queue_ = std::make_unique<KeepQueue>();
    prefetch_ahead(&queue_->next(), 2 * sizeof(chess::Record));
    write(queue_->next());
    queue_->push(odds, ordinal + passed_over_, placeholder, in_check, may_win);
    if (queue_->is_full()) settle();
  }

  // The place for an entry that has passed every rule.
  chess::Record& next_record() {
    if (filtered_.records.size() == filtered_.records.capacity()) grow();
    chess::Record& record = filtered_.records.emplace_back();
    // A kernel fills sixteen lists by turns, which the CPU does not foresee.
    prefetch_ahead(&record, 4 * sizeof(record));
    return record;
  }

  // For an entry that has passed the fixed rules.
  void calibrate(int pieces, Chance chance) { filtered_.histogram[pieces] += chance; }

  // Throws if `keep` has failed for an entry.
  FilterResult finish() && {
    end_of_entries();
    if (failure_) std::rethrow_exception(failure_);
    filtered_.entries = progress_.ordinal - filtered_.unscored;
    filtered_.runs = {{key_, progress_.ordinal, tables_->filters_later() ? labels_ : Labels()}};
    if (!tables_->filters_later() && !tables_->uses_queue() && labels_.changes_records()) {
      for (chess::Record& record : filtered_.records) labels_.deliver(record);
    }
    return std::move(filtered_);
  }

 private:
  void offer_to_queue(const auto& entry, const auto& pack, const Seen& seen, uint32_t ordinal,
                      bool placeholder) {
    if (!is_in_part_) {
      ++filtered_.in_other_parts;
      return;
    }
    const int pieces = chess::count(occupied_in(entry));
    const Chance drawn = tables_->calibrating() ? 0 : draw(key_, ordinal);
    bool may_win = drawn < tables_->chance_at_most(entry.ply, pieces);
    Chance weight = kCertain;
    if (tables_->has_built_in_rules()) {
      if (!may_win) return;
      weight = tables_->weight_of(seen);
      may_win = drawn < tables_->chance_of(weight, pieces) && tables_->admits(entry);
    }
    std::optional<bool> in_check;
    // Without pext, packing an entry costs more than a branch does.
    if constexpr (std::is_same_v<decltype(entry), const chess::Entry&>) {
      if (!may_win || (tables_->bound().drops_captures && lands_on_enemy(entry))) return;
      if (notes_checks_) in_check = entry.position.in_check();
    }
    enqueue([&](chess::Record& record) { write(entry, pack, record); }, {weight, drawn, pieces},
            ordinal, placeholder, in_check, may_win);
  }

  static chess::Bitboard occupied_in(const chess::Entry& entry) {
    return entry.position.occupied();
  }
  static chess::Bitboard occupied_in(const chess::Record& record) { return record.occupied; }

  // A capture for the filter's `filtered` and for `keep` alike.
  static bool lands_on_enemy(const chess::Entry& entry) {
    return entry.move != chess::Move() && entry.move.kind() <= chess::Move::Kind::kPromotion &&
           (entry.position.them() & bit(entry.move.to())) != 0;
  }

  static void write(const chess::Entry& entry, const auto& pack, chess::Record& out) {
    pack(entry, out);
  }
  static void write(const chess::Record& record, const auto& /*pack*/, chess::Record& out) {
    out = record;
  }

  chess::Records::iterator append(std::span<const chess::Record> records) {
    chess::Records& kept = filtered_.records;
    while (kept.capacity() - kept.size() < records.size()) grow();
    return kept.insert(kept.end(), records.begin(), records.end());
  }

  // A failure waits for `finish`, for these entries may yet turn out to be of a damaged chunk.
  [[gnu::noinline]] void settle() {
    try {
      const auto [records, numbers] = queue_->settle(*tables_, labels_, filtered_.histogram);
      append(records);
      if (!tables_->numbers_entries()) return;
      filtered_.numbers.reserve(filtered_.records.capacity());
      filtered_.numbers.insert(filtered_.numbers.end(), numbers.begin(), numbers.end());
    } catch (const Error&) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  [[gnu::noinline]] void grow() {
    const size_t size = filtered_.records.capacity();
    const size_t more = std::max(size == 0 ? expected_ : size / 2, size_t{8});
    allowance_->take(more);
    filtered_.records.reserve(size + more);
  }

  const FilterTables* tables_;
  uint64_t key_;
  Allowance* allowance_;
  size_t expected_;
  Labels labels_;
  bool keeps_all_;
  bool notes_checks_;
  bool is_in_part_ = true;
  uint32_t passed_over_ = 0;
  Progress progress_;
  FilterResult filtered_;
  std::unique_ptr<KeepQueue> queue_;
  std::exception_ptr failure_;
};

}  // namespace sparsefeed::filter
