#include "offline/validate.h"

#include <climits>
#include <set>
#include <utility>

#include "clusters/layouts/faults.h"
#include "offline/scan.h"

namespace sparsefeed::offline {
namespace {

// Gives one line for a run of records that all have one fault, as a tail of zeros does.
class FaultLines {
 public:
  void add(const Damage& damage, const formats::Format& format) {
    constexpr uint64_t kLongestRecord = 40;
    const std::string fault = damage.cause.substr(damage.cause.find(" has ") + 1);
    if (first_ && !format.is_text && damage.file == first_->file && fault == fault_ &&
        damage.offset - last_offset_ <= kLongestRecord) {
      ++more_;
    } else {
      end_run();
      first_ = damage;
      fault_ = fault;
    }
    last_offset_ = damage.offset;
  }

  void end_run() {
    if (!first_) return;
    text_ += std::exchange(first_, std::nullopt)->message();
    if (more_ > 0) {
      text_ += fmt::format(", as do the {} after it, up to the one at byte {}",
                           count_text(std::exchange(more_, 0)), last_offset_);
    }
    text_ += '\n';
  }

  // The lines of the runs that have ended.
  std::string take() { return std::exchange(text_, ""); }

 private:
  std::optional<Damage> first_;
  std::string fault_;
  uint64_t last_offset_ = 0;
  uint64_t more_ = 0;
  std::string text_;
};

class Validation {
 public:
  explicit Validation(const Session& session) : session_(session) {}

  std::vector<FileLocation> list(const std::vector<std::string>& patterns) {
    std::vector<FileLocation> files;
    for (const std::string& pattern : patterns) {
      try {
        std::ranges::move(expand({pattern}, Kinds::kPositionsAndClusters, session_),
                          std::back_inserter(files));
      } catch (const Error& error) {
        report(pattern, {error.what()});
        ++files_;
      }
    }
    files_ += files.size();
    return files;
  }

  // An HDF5 file is done with here. The position files that can be read are returned.
  std::vector<PositionFile> open(std::span<const FileLocation> files,
                                 const formats::Interpretation& how) {
    struct Opened {
      std::optional<PositionFile> input;
      std::vector<std::string> faults;
    };
    const auto open_one = [&](size_t i) -> Opened {
      try {
        if (is_hdf5(files[i])) return {.faults = clusters::find_faults(files[i])};
        PositionFile input = open_input(files[i], how, {});
        if (input.is_empty()) return {.faults = {files[i].name + ": the file is empty"}};
        return {std::move(input)};
      } catch (const Error& error) {
        return {.faults = {error.what()}};
      }
    };
    std::vector<PositionFile> inputs;
    session_.terminal.begin("checking files");
    map_in_order(session_.workers, files.size(), open_one, [&](size_t i, Opened opened) {
      session_.terminal.advance(static_cast<double>(i) / static_cast<double>(files.size()));
      report(files[i].name, opened.faults);
      if (opened.input) inputs.push_back(std::move(*opened.input));
    });
    return inputs;
  }

  void read(std::span<const PositionFile> inputs) {
    // Every entry is decoded, and next to none is kept.
    const filter::FilterTables tables({.random_fen_skipping = INT_MAX});
    Scan scan(inputs, {}, {.tables = &tables, .most_reports = SIZE_MAX}, session_.workers);
    std::vector<uint64_t> entries(inputs.size());
    std::string latest_error;
    session_.terminal.begin("checking positions");
    while (true) {
      std::optional<ScannedBlock> block;
      try {
        block = scan.next();
      } catch (const Error& error) {
        if (std::exchange(latest_error, error.what()) != error.what())
          report(inputs[scan.file()].location.name, {latest_error});
        continue;
      }
      if (!block) break;
      for (const Damage& damage : block->contents.damage) {
        lines_.add(damage, inputs[scan.file()].format());
        ++faults_;
        faulty_.insert(inputs[scan.file()].location.name);
      }
      if (block->contents.damage.empty()) lines_.end_run();
      if (const std::string text = lines_.take(); !text.empty()) session_.terminal.print(text);
      entries[scan.file()] += block->contents.filtered.entries;
      formats::add_to(notes_, block->contents.notes);
      session_.terminal.advance(scan.done());
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string& name = inputs[i].location.name;
      if (entries[i] == 0 && !faulty_.contains(name))
        report(name, {name + ": it holds no positions"});
      positions_ += entries[i];
    }
  }

  uint64_t finish() {
    lines_.end_run();
    std::string text = lines_.take();
    for (const auto& [name, count] : notes_)
      text += fmt::format("note: {} {}\n", count_text(count), name);
    text += count_text(files_, "file");
    if (positions_ > 0) text += ", " + count_text(positions_, "sound position");
    text += faults_ == 0 ? ": no faults\n"
                         : fmt::format(": {} in {}\n", count_text(faults_, "fault"),
                                       count_text(faulty_.size(), "file"));
    session_.terminal.print(text);
    return faults_;
  }

 private:
  void report(const std::string& file, const std::vector<std::string>& faults) {
    if (faults.empty()) return;
    lines_.end_run();
    std::string text = lines_.take();
    for (const std::string& fault : faults) text += fault + "\n";
    session_.terminal.print(text);
    faults_ += faults.size();
    faulty_.insert(file);
  }

  const Session& session_;
  uint64_t files_ = 0;
  uint64_t positions_ = 0;
  uint64_t faults_ = 0;
  std::set<std::string> faulty_;
  formats::Tally notes_;
  FaultLines lines_;
};

}  // namespace

uint64_t validate(const std::vector<std::string>& patterns,
                  const formats::Interpretation& interpretation, const Session& session) {
  Validation validation(session);
  validation.read(validation.open(validation.list(patterns), interpretation));
  return validation.finish();
}

}  // namespace sparsefeed::offline
