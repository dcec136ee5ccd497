#include "tools/validate.h"

#include <climits>
#include <set>

#include "clusters/faults.h"
#include "tools/scan.h"

namespace sparsefeed::tools {
namespace {

class Validation {
 public:
  explicit Validation(const Session& session) : session_(session) {}

  std::vector<FileLocation> list(const std::vector<std::string>& patterns) {
    std::vector<FileLocation> files;
    for (const std::string& pattern : patterns) {
      try {
        std::ranges::move(expand(pattern, Kinds::kPositionsAndClusters, session_.terminal),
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
  std::vector<Input> open(std::span<const FileLocation> files, const formats::Interpretation& how) {
    struct Opened {
      Input input;
      std::vector<std::string> faults;
    };
    const auto open_one = [&](size_t i) -> Opened {
      try {
        if (is_hdf5(files[i])) return {.faults = clusters::find_faults(files[i])};
        Input input = Input::open(files[i], how, {});
        if (input.format == nullptr) return {.faults = {files[i].name + ": the file is empty"}};
        return {std::move(input)};
      } catch (const Error& error) {
        return {.faults = {error.what()}};
      }
    };
    std::vector<Input> inputs;
    session_.terminal.begin("checking files");
    map_in_order(session_.workers, files.size(), open_one, [&](size_t i, Opened opened) {
      session_.terminal.advance(static_cast<double>(i) / static_cast<double>(files.size()));
      report(files[i].name, opened.faults);
      if (opened.input.format != nullptr) inputs.push_back(std::move(opened.input));
    });
    return inputs;
  }

  void read(std::span<const Input> inputs) {
    // Every entry is decoded, and next to none is kept.
    const filter::Sieve sieve({.random_fen_skipping = INT_MAX});
    Scan scan(inputs, {}, {.sieve = &sieve, .most_reports = SIZE_MAX}, session_.workers);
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
      std::vector<std::string> faults;
      for (const Damage& damage : block->contents.damage) faults.push_back(damage.message());
      report(inputs[scan.file()].location.name, faults);
      entries[scan.file()] += block->contents.harvest.entries;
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
    std::string text;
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
    std::string text;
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
};

}  // namespace

uint64_t validate(const std::vector<std::string>& patterns,
                  const formats::Interpretation& interpretation, const Session& session) {
  Validation validation(session);
  validation.read(validation.open(validation.list(patterns), interpretation));
  return validation.finish();
}

}  // namespace sparsefeed::tools
