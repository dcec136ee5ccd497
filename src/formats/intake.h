#pragma once

#include <array>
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

  // An Entry or a Record. `pack` makes a Record of it.
  void take(auto& item, const auto& pack) {
    if (scale_ != 1) item.score = scale_score(item.score, scale_);
    if (missing_in(item) & watched_) {
      if (!complete(item)) return;
    }
    sifter_.offer(item, pack);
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
  static void set_result(chess::Entry& entry, int8_t result) { entry.result = result; }
  static void set_result(chess::Record& record, int8_t result) { record.set_result(result); }
  static void set_missing(chess::Entry& entry, chess::Fields fields) { entry.missing = fields; }
  static void set_missing(chess::Record& record, chess::Fields fields) {
    record.missing = fields.bits() & 15;
  }

  // False if it still lacks something that is needed.
  bool complete(auto& item) {
    const auto missing = chess::Fields::from_bits(missing_in(item));
    if (const chess::Fields lacking = missing & needs_ & ~filled_; !lacking.empty()) {
      ++lacking_[std::countr_zero(lacking.bits())];
      return false;
    }
    if (missing.has(chess::Field::kScore)) item.score = fill_.score;
    if (missing.has(chess::Field::kPly)) item.ply = fill_.ply;
    if (missing.has(chess::Field::kResult)) set_result(item, fill_.result);
    set_missing(item, missing & ~filled_);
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
