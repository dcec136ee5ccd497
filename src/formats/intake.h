#pragma once

#include <array>
#include <span>
#include <string>

#include "formats/block.h"

namespace sparsefeed::formats {

// Sorts a block's reports, and keeps the first few with a count of the rest.
void shorten(BlockContents& contents, size_t most_reports);

int16_t scale_score(int16_t score, double scale);

// What a reader hands one block's entries and faults to. It applies the source's scale and fills,
// and then the filter.
class Intake {
 public:
  // `most_entries` is about as many as the block can hold.
  Intake(const Block& block, const ReadOptions& options, size_t most_entries);

  void take(chess::Entry& entry, chess::Packer pack) {
    if (adjust(entry)) sifter_.offer(entry, pack);
  }

  // None of them lacks more than `may_lack`.
  void take(std::span<chess::Record> records, chess::Fields may_lack) {
    if (scale_ != 1 || (may_lack.bits() & watched_) != 0) {
      size_t kept = 0;
      for (chess::Record& record : records) {
        if (adjust(record)) records[kept++] = record;
      }
      records = records.first(kept);
    }
    sifter_.offer(records);
  }

  // `describe` gives the cause, and is called only if the report is kept.
  void report(uint64_t offset, const auto& describe) {
    if (++contents_.faults > most_reports_) return;
    contents_.damage.push_back({file_.name(), offset, describe()});
  }

  void note(const std::string& what) { ++contents_.notes[what]; }

  BlockContents finish(uint64_t bytes) &&;

 private:
  static unsigned missing_in(const chess::Entry& entry) { return entry.missing.bits(); }
  static unsigned missing_in(const chess::Record& record) { return record.missing; }
  static void set_flags(chess::Entry& entry, int8_t result, chess::Fields missing) {
    entry.result = result;
    entry.missing = missing;
  }
  static void set_flags(chess::Record& record, int8_t result, chess::Fields missing) {
    record.set_flags(result, record.black_to_move, missing);
  }

  // False if it still lacks something that is needed.
  bool adjust(auto& item) {
    if (scale_ != 1) item.score = scale_score(item.score, scale_);
    if ((missing_in(item) & watched_) == 0) return true;
    const auto missing = chess::Fields::from_bits(missing_in(item));
    if (const chess::Fields lacking = missing & needs_ & ~filled_; !lacking.empty()) {
      ++lacking_[std::countr_zero(lacking.bits())];
      return false;
    }
    if (missing.has(chess::Field::kScore)) item.score = fill_.score;
    if (missing.has(chess::Field::kPly)) item.ply = fill_.ply;
    set_flags(item, missing.has(chess::Field::kResult) ? fill_.result : item.result,
              missing & ~filled_);
    return true;
  }

  const ByteSource& file_;
  double scale_;
  chess::Entry fill_;
  chess::Fields filled_;
  chess::Fields needs_;
  unsigned watched_;  // the bits of both
  size_t most_reports_;
  filter::Sifter sifter_;
  std::array<uint64_t, chess::kEveryField.size()> lacking_{};
  BlockContents contents_;
};

}  // namespace sparsefeed::formats
