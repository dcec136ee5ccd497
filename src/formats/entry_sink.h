#pragma once

#include <array>
#include <span>
#include <string>

#include "formats/format.h"

namespace sparsefeed::formats {

// Sorts a block's reports, and keeps the first few with a count of the rest.
void shorten(BlockContents& contents, size_t most_reports);

// Counts entries that were left out for lack of a field.
void note_left_out(BlockContents& contents, chess::Field field, uint64_t count);

// What stands in for the mark for "no score", if anything does.
std::optional<int16_t> fill_for_marks(const Interpretation& interpretation);

// What a reader hands one block's entries and faults to. It puts in the source's fills, and then
// applies the filter.
class EntrySink {
 public:
  // `most_entries` is about as many as the block can hold.
  EntrySink(const Format& format, const Block& block, const ReadOptions& options,
            size_t most_entries);

  // A format that has games must call this before it hands over each one's entries.
  void begin_game(const auto& game) { entry_filter_.begin_game(game); }

  void take(chess::Entry& entry, chess::Packer pack) { take_one(entry, pack); }

  // None of them lacks more than `may_lack`.
  void take(std::span<chess::Record> records, chess::Fields may_lack) {
    if (splits_by_position_ || entry_filter_.tables().numbers_entries()) {
      for (chess::Record& record : records) take_one(record, nullptr);
      return;
    }
    if (fills_marks_ || (may_lack.bits() & watched_) != 0) {
      size_t kept = 0;
      for (chess::Record& record : records) {
        if (adjust(record)) records[kept++] = record;
      }
      records = records.first(kept);
    }
    entry_filter_.offer(records);
  }

  // `describe` gives the cause, and is called only if the report is kept.
  void report(uint64_t offset, const auto& describe) {
    if (++contents_.faults > most_reports_) return;
    contents_.damage.push_back({file_.name(), offset, describe()});
  }

  void note(const std::string& what, uint64_t count = 1) { contents_.notes[what] += count; }

  // For what release 1 took for damage.
  void note_repair(const std::string& what, uint64_t count = 1) {
    note(what, count);
    contents_.is_new = true;
  }

  BlockContents finish(uint64_t bytes) &&;

 private:
  void take_one(auto& item, const auto& pack) {
    if (!adjust(item)) return entry_filter_.pass_over();
    if (splits_by_position_) begin_game(std::span(&item, 1));
    entry_filter_.offer(item, pack);
  }

  static void set_flags(chess::Entry& entry, int8_t result, chess::Fields missing) {
    entry.result = result;
    entry.missing = missing;
  }
  static void set_flags(chess::Record& record, int8_t result, chess::Fields missing) {
    record.set_flags(result, record.black_to_move, missing);
  }

  // False if it still lacks something that is needed.
  bool adjust(auto& item) {
    chess::Fields missing = missing_in(item);
    if (fills_marks_ && item.score == chess::Entry::kNoScore) missing.add(chess::Field::kScore);
    if ((missing.bits() & watched_) == 0) return true;
    if (const chess::Fields lacking = missing & needs_ & ~filled_; !lacking.empty()) {
      ++lacking_[std::countr_zero(lacking.bits())];
      return false;
    }
    if (missing.has(chess::Field::kScore)) item.score = fill_.score;
    if (missing.has(chess::Field::kPly)) item.ply = fill_.ply;
    // A filled score or result stays marked for the filter.
    set_flags(item, missing.has(chess::Field::kResult) ? fill_.result : item.result,
              missing & ~(filled_ & chess::Fields{chess::Field::kMove, chess::Field::kPly}));
    return true;
  }

  const ByteSource& file_;
  bool splits_by_position_;
  bool fills_marks_;
  chess::Entry fill_;
  chess::Fields filled_;
  chess::Fields needs_;
  unsigned watched_;  // the bits of both
  size_t most_reports_;
  filter::EntryFilter entry_filter_;
  std::array<uint64_t, chess::kEveryField.size()> lacking_{};
  BlockContents contents_;
};

}  // namespace sparsefeed::formats
