#include "formats/detection.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/dispatcher.h"
#include "base/listed_chain.h"
#include "formats/binpack/layout.h"
#include "formats/catalog.h"
#include "formats/records/marlin.h"
#include "formats/text/table_layout.h"

namespace sparsefeed::formats {
namespace {

constexpr size_t kHeadBytes = 32 << 10;
// The second is tried only if no format finds anything in the first.
constexpr std::array<uint64_t, 2> kTrialBytes = {4 << 10, 128 << 10};

std::vector<uint8_t> head_of(const ByteSource& file, size_t bytes) {
  std::vector<uint8_t> head(file.size_up_to(bytes));
  file.read(0, head);
  return head;
}

// How a format fared on the start of a file.
struct Trial {
  // The share of it that makes sense. Comments alone make no sense, but do no harm.
  double fit() const {
    // What fits only by overlooking bits must not tie with what fits as it is.
    const double best = has_spare_bits ? 0.99 : 1;
    if (faults == 0) return good > 0 ? best : 0;
    const double share = static_cast<double>(good) / static_cast<double>(good + faults);
    // Any binary file full of small numbers has some bytes that pass for a record.
    const bool enough = detection.format->is_text ? good > 0 : good > 1 && share > 0.25;
    return enough ? best * share : -1;
  }

  Detection detection;
  uint64_t good = 0;
  uint64_t faults = 0;
  std::string first_fault;
  bool has_spare_bits = false;
};

Trial try_format(const Format& format, const ByteSource& file, uint64_t bytes) {
  static const filter::FilterTables everything;
  filter::Allowance allowance(UINT64_MAX);
  BlockIndex block_index(format.next_index_entry);
  static const Interpretation lenient{.round_results = true};
  std::shared_ptr<const table::Layout> layout;
  if (&format == &table::format()) {
    // A trial looks no further than it reads.
    const std::vector<uint8_t> head = head_of(file, bytes);
    layout = std::make_shared<table::Layout>(table::Layout::of(BorrowedFile(file.name(), head)));
  }
  const Block block{.file = &file,
                    .interpretation = &lenient,
                    .block_index = &block_index,
                    .bytes = bytes,
                    .layout = layout.get()};
  const BlockContents contents =
      std::move(format.read({&block, 1}, {.tables = everything, .allowance = allowance})[0]);
  Trial trial{{&format, format.fields}, contents.filtered.entries, contents.faults};
  trial.detection.layout = layout;
  trial.has_spare_bits = contents.notes.contains(marlin::kSpareBits);
  trial.detection.starts_sound = trial.good > 0 && trial.good >= trial.faults;
  if (!contents.damage.empty()) trial.first_fault = contents.damage[0].cause;
  if (trial.good == 0) return trial;
  chess::Fields always_missing = chess::Fields::all();
  for (const chess::Record& record : contents.filtered.records)
    always_missing = always_missing & missing_in(record);
  // Lines are alike as a rule, but few of a PGN's games may have scores.
  const bool is_pgn = &format == &pgn::format();
  if (!is_pgn) trial.detection.fields = ~always_missing;
  trial.detection.may_have_scores =
      !always_missing.has(chess::Field::kScore) || (is_pgn && file.size_up_to(bytes + 1) > bytes);
  return trial;
}

// What the handlers share while they look at one file.
struct Inquiry {
  const ByteSource& file;
  std::string_view start;
  uint64_t trial_bytes;
  Quoting quoting;
  std::vector<Trial> trials;
};

enum class Kind : uint8_t { kAny, kText, kBinary };

// Formats without a magic number cannot answer alone, so
// each leaves its trial and declines, and the last handler compares them.
using Detector = Dispatcher<Kind, std::optional<Detection>(Inquiry*)>;

std::string names_of(const std::vector<Trial>& trials) {
  std::string names;
  for (const Trial& trial : trials) {
    names += fmt::format("{}{}", names.empty() ? "" : " or ", trial.detection.format->name);
  }
  return names;
}

// Things that people mistake for position files.
std::string_view hint_for(std::string_view start) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kHints = {{
      {"\xfd"
       "7zXZ",
       "packed with xz; unpack it, or use gzip, zstd or bzip2"},
      {"PK\x03\x04", "a zip archive; unpack it"},
      {"7z\xbc\xaf", "a 7z archive; unpack it"},
      {"version https://git-lfs", "a Git LFS pointer; run git lfs pull"},
      {"<!DOCTYPE html", "a web page (a failed download?)"},
  }};
  for (const auto& [magic, hint] : kHints) {
    if (start.starts_with(magic)) return hint;
  }
  constexpr size_t kLetters = 8;
  bool alternates = start.size() >= 2 * kLetters;
  for (size_t at = 1; alternates && at < 2 * kLetters; ++at)
    alternates = (start[at] == 0) != (start[at - 1] == 0);
  if (alternates)
    return "UTF-16 without a byte-order mark, it seems; save it with one, or as UTF-8";
  return {};
}

// Lines of epd or bullet-text can pass for a table's rows, and the other way round, since both
// overlook what they do not know. So the reading that finds more labels prevails. Where they find
// the same, the table must fit better.
void weigh_table(std::vector<Trial>& trials) {
  const auto is_table = [](const Trial& trial) { return trial.detection.layout != nullptr; };
  const auto labels_in = [](const Trial& trial) {
    return std::popcount((trial.detection.fields & ~chess::Fields{chess::Field::kPly}).bits());
  };
  const auto found = std::ranges::find_if(trials, is_table);
  if (found == trials.end()) return;
  const Trial& table = *found;
  const auto prevails = [&](const Trial& other) {
    if (is_table(other) || other.good == 0) return false;
    if (table.detection.layout->is_bullet_text && other.detection.starts_sound) return true;
    // Between spaces, clocks that only some lines have pass for labels, and the rest for faults.
    if (table.detection.layout->fen_words == 4 && table.faults > 0 && other.faults == 0)
      return true;
    const int lead = labels_in(other) - labels_in(table);
    if (other.fit() >= table.fit() && (lead >= 0 || !table.detection.starts_sound)) return true;
    return labels_in(table) == 0 || (lead > 0 && other.detection.starts_sound);
  };
  if (table.good == 0 || std::ranges::any_of(trials, prevails)) {
    // Its fault may be the one to tell.
    if (table.good > 0) std::erase_if(trials, is_table);
  } else if (table.detection.starts_sound) {
    std::erase_if(trials, std::not_fn(is_table));
  }
}

// The format that a file's name leaves no doubt of, if any.
const Format* format_by_name(const std::string& name) {
  const std::vector<const Format*> named = formats_by_extension(name);
  if (named.size() == 1) return named[0];
  return std::ranges::count(named, &epd::format()) > 0 &&
                 std::ranges::count(named, &plain::format()) == 0
             ? &epd::format()
             : nullptr;
}

Detector::Outcome choose_best_fit(const Detector::Next& /*next*/, Inquiry* inquiry) {
  std::vector<Trial>& trials = inquiry->trials;
  weigh_table(trials);
  double best = -1;
  for (const Trial& trial : trials) best = std::max(best, trial.fit());
  if (best <= 0 && inquiry->trial_bytes != kTrialBytes.back()) return std::nullopt;
  // Nothing can be read. A file that is faulty, or still being written, is then what its name says.
  if (best <= 0 && hint_for(inquiry->start).empty()) {
    const Format* named = format_by_name(inquiry->file.name());
    for (Trial& trial : trials) {
      if (trial.detection.format != named) continue;
      trial.detection.may_have_scores = false;
      return trial.detection;
    }
  }
  if (best < 0) return Declined{"none fits"};
  std::erase_if(trials, [&](const Trial& trial) { return trial.fit() < best; });
  if (trials.size() == 1) return trials[0].detection;

  const std::vector<const Format*> named = formats_by_extension(inquiry->file.name());
  std::vector<Trial> by_extension = trials;
  std::erase_if(by_extension, [&](const Trial& trial) {
    return std::ranges::find(named, trial.detection.format) == named.end();
  });
  if (by_extension.size() == 1) return by_extension[0].detection;
  fail(ErrorKind::kInvalidArgument, "it could be {}; name its format",
       names_of(by_extension.empty() ? trials : by_extension));
}

Detector::Outcome detect_binpack(const Detector::Next& /*next*/, Inquiry* inquiry) {
  // A file with no entries is empty, and one cut within the magic is reported as damage.
  const std::string_view magic = inquiry->start.substr(0, binpack::kMagic.size());
  if (binpack::kMagic.starts_with(magic))
    return Detection{
        .format = &binpack::format(), .fields = chess::Fields::all(), .starts_sound = true};
  if (inquiry->quoting != Quoting::kAnyFile) return Declined{"it does not start with 'BINP'"};
  return Declined{fmt::format("it starts with {}, not 'BINP'", quote(magic))};
}

std::vector<Detector::Handler> handlers() {
  std::vector<Detector::Handler> handlers = {
      {"binpack", 2, [](Kind) { return true; }, detect_binpack}};
  for (const Format* format : all_formats()) {
    if (format == &binpack::format()) continue;
    handlers.push_back(
        {std::string(format->name), 1,
         [format](Kind kind) { return kind != (format->is_text ? Kind::kBinary : Kind::kText); },
         [format](const Detector::Next&, Inquiry* inquiry) -> Detector::Outcome {
           const std::string& fault =
               inquiry->trials
                   .emplace_back(try_format(*format, inquiry->file, inquiry->trial_bytes))
                   .first_fault;
           return Declined{inquiry->quoting == Quoting::kAnyFile ? fault
                                                                 : without_quotation(fault)};
         }});
  }
  handlers.push_back({"best-fit", 0, [](Kind) { return true; }, choose_best_fit});
  return handlers;
}

Detector& detector() {
  static Detector dispatcher("tell its format", ErrorKind::kInvalidArgument, handlers());
  return dispatcher;
}

const ListedChain kListed("format", detector, ListedChain::kFixed);

Kind kind_of(std::span<const uint8_t> head) {
  head = head.first(std::min<size_t>(head.size(), kTrialBytes.front()));
  const auto is_control = [](uint8_t byte) { return byte < '\t' || (byte > '\r' && byte < ' '); };
  const size_t controls = std::ranges::count_if(head, is_control);
  return 16 * controls <= head.size() ? Kind::kText : Kind::kBinary;
}

Detection detect_by_content(const ByteSource& file, Quoting quoting) {
  // A glob may name a hundred thousand binpack files, and their magic is enough.
  std::vector<uint8_t> head = head_of(file, binpack::kMagic.size());
  if (!std::ranges::equal(head, binpack::kMagic)) head = head_of(file, kHeadBytes);
  const std::string_view start(reinterpret_cast<const char*>(head.data()), head.size());
  const BorrowedFile head_alone(file.name(), head);
  if (starts_like_hdf5(head_alone))
    fail(ErrorKind::kInvalidArgument, "{}: it is an HDF5 file, not one of positions", file.name());
  try {
    Inquiry quick{head_alone, start, kTrialBytes.front(), quoting};
    if (const auto detection = detector()(kind_of(head), &quick)) return *detection;
    Inquiry thorough{file, start, kTrialBytes.back(), quoting};
    return *detector()(kind_of(head), &thorough);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalidArgument) throw;
    if (const std::string_view hint = hint_for(start); !hint.empty()) {
      fail(error.kind(), "{}: it is {}", file.name(), hint);
    }
    fail(error.kind(), "{}: {}", file.name(), error.what());
  }
}

Detection detect_as(const Format& format, const ByteSource& file) {
  // A trial would decode a whole chunk.
  if (&format == &binpack::format()) {
    const bool has_magic =
        std::ranges::equal(head_of(file, binpack::kMagic.size()), binpack::kMagic);
    return {.format = &format, .fields = format.fields, .starts_sound = has_magic};
  }
  Detection detection = try_format(format, file, kTrialBytes.front()).detection;
  if (!detection.starts_sound)
    detection.starts_sound = try_format(format, file, kTrialBytes.back()).detection.starts_sound;
  return detection;
}

// As few bytes as tell files apart, so that even a small file keeps its parts as it grows. Text may
// start with titles or tags that many files share.
uint64_t start_hash(const ByteSource& file, const Format& format) {
  const std::vector<uint8_t> start = head_of(file, format.is_text ? 4096 : 256);
  return XXH64(start.data(), start.size(), 0);
}

void require_open_view(const ByteSource& file, const Format& format, chess::Field field) {
  if (format.open_views.has(field) || file.size_up_to(1) == 0) return;
  std::string names;
  for (const Format* other : all_formats()) {
    if (other->open_views.has(field))
      names += fmt::format("{}{}", names.empty() ? "" : " or ", other->name);
  }
  fail(ErrorKind::kInvalidArgument,
       "{0}: {1}_view is for {2}, and this is {3}, which says whose view its {1}s are", file.name(),
       to_string(field), names, format.name);
}

}  // namespace

std::string without_quotation(const std::string& cause) {
  const size_t quotation = cause.find('\'');
  return quotation == std::string::npos ? cause : cause.substr(0, quotation) + "(not shown)";
}

bool starts_like_hdf5(const ByteSource& file) {
  constexpr std::array<uint8_t, 8> kSignature = {0x89, 'H', 'D', 'F', '\r', '\n', 0x1a, '\n'};
  return std::ranges::equal(head_of(file, kSignature.size()), kSignature);
}

Detection detect(const ByteSource& file, const Interpretation& interpretation, Quoting quoting) {
  Detection detection = interpretation.format.empty()
                            ? detect_by_content(file, quoting)
                            : detect_as(format_named(interpretation.format), file);
  const Format& format = *detection.format;
  if (&format == &table::format()) {
    detection = try_format(format, file, table::kSampleBytes).detection;
    if (const std::string& ambiguity = detection.layout->ambiguity; !ambiguity.empty())
      fail(ErrorKind::kMismatch, "{}: {}", file.name(), ambiguity);
  }
  if (interpretation.score_view) require_open_view(file, format, chess::Field::kScore);
  if (interpretation.result_view) require_open_view(file, format, chess::Field::kResult);
  detection.start_hash = start_hash(file, format);
  return detection;
}

}  // namespace sparsefeed::formats
