#include "offline/export/parts.h"
#include "offline/paths.h"
#include "stream/purposes.h"

#include <chrono>

namespace sparsefeed::offline {
namespace {

using chess::Record;
using Clock = std::chrono::steady_clock;

// Each batch has a writer of its own, so a binpack chunk ends with it.
constexpr uint64_t kLeastBatch = uint64_t{1} << 18;
constexpr uint64_t kLargestBatch = uint64_t{1} << 21;

struct Encoded {
  std::vector<uint8_t> bytes;
  uint64_t positions = 0;
  formats::Tally losses;
};

Encoded encode(const ExportJob& job, const chess::Records& records) {
  Encoded encoded;
  encoded.bytes.reserve(records.size() * sizeof(Record));
  const auto writer = job.target->make_writer([&](std::span<const uint8_t> bytes) {
    encoded.bytes.insert(encoded.bytes.end(), bytes.begin(), bytes.end());
  });
  const bool omits_marks = job.omits_marks();
  for (const Record& record : records) {
    chess::Entry entry = unpack(record);
    if (omits_marks && entry.score == chess::Entry::kNoScore)
      entry.missing.add(chess::Field::kScore);
    writer->add(entry);
  }
  writer->finish();
  encoded.positions = records.size() - writer->left_out();
  encoded.losses = writer->losses();
  return encoded;
}

[[noreturn]] void fail_all_lost(const formats::Format& format, const formats::Tally& losses) {
  std::string text;
  for (const auto& [name, count] : losses) text += fmt::format("; {} {}", count, name);
  fail(ErrorKind::kMismatch, "{} can hold none of the positions{}", format.name, text);
}

void warn_of_barren_files(const Plan& plan, ExportState& state, Terminal& terminal) {
  constexpr uint64_t kMostNamed = 100;
  Findings findings = plan.findings;
  findings.add(state.findings);
  const auto warn = [&](std::string text) {
    terminal.warn(state.warnings.emplace_back(std::move(text)));
  };
  uint64_t count = 0;
  for (const Plan::OpenedSource& source : plan.sources) {
    for (const PositionFile& file : source.files) {
      if (!findings.barren_files.contains(file.id) || findings.fruitful_files.contains(file.id))
        continue;
      if (++count <= kMostNamed)
        warn(file.location.name + ": what was read of it gave no positions");
    }
  }
  if (count > kMostNamed) warn(count_text(count - kMostNamed, "more file") + " gave no positions");
}

class PartWriter {
 public:
  PartWriter(Plan& plan, size_t part, const Destination& destination, ExportState& state,
             const Session& session)
      : plan_(plan),
        part_(plan.parts[part]),
        destination_(destination),
        whole_(state),
        state_(state.parts[part]),
        session_(session),
        file_(destination.files[part].path, state_.bytes, destination.files[part].name),
        pipeline_(session.workers) {
    if (!plan.job.shuffle) return;
    spool_.emplace(destination.spool, state_.shuffler.spooled * sizeof(Record));
    if (!destination.checkpoint) remove_tree(destination.spool);
    shuffler_.emplace(*spool_, plan.job.shuffle_memory,
                      make_key(stream::kExportShuffleKey, plan.job.seed, part_.number),
                      state_.shuffler);
  }

  void run() {
    if (!state_.mixer.finished) read();
    if (shuffler_) deal();
    drain();
    if (state_.positions == 0) fail_all_lost(*plan_.job.target, state_.losses);
    state_.finished = true;
    file_.sync();
    if (destination_.checkpoint) destination_.checkpoint(whole_);
  }

 private:
  void read() {
    Mixer mixer(plan_, part_, session_, state_.mixer, whole_.findings);
    begin(shuffler_ ? "reading" : "writing");
    chess::Records records;
    while (!state_.mixer.finished) {
      checkpoint_if_due();
      records.clear();
      records.reserve(shuffler_ ? shuffler_->pile_size() : 2 * kLeastBatch);
      if (shuffler_) {
        mixer.fill(records, shuffler_->pile_size(), shuffler_->pile_size());
        shuffler_->add_pile(records);
      } else {
        mixer.fill(records, kLeastBatch, kLargestBatch);
        write([batch = std::exchange(records, {})]() mutable { return std::move(batch); });
      }
    }
    for (const std::string& warning : mixer.warnings())
      session_.terminal.warn(whole_.warnings.emplace_back(warning));
  }

  void deal() {
    begin("writing");
    while (const uint64_t left = shuffler_->left()) {
      checkpoint_if_due();
      session_.terminal.advance(1 - static_cast<double>(left) /
                                        static_cast<double>(state_.shuffler.spooled));
      write(shuffler_->deal());
    }
  }

  void begin(const std::string& stage) {
    session_.terminal.begin(part_.blocks ? stage + " " + part_.name : stage);
  }

  void write(std::function<chess::Records()> fetch) {
    while (pipeline_.full() || (!pipeline_.empty() && pipeline_.ready())) append_oldest();
    pipeline_.push([&job = plan_.job, fetch = std::move(fetch)] { return encode(job, fetch()); });
  }

  void append_oldest() {
    const Encoded encoded = pipeline_.pop();
    file_.append(std::as_bytes(std::span(encoded.bytes)));
    state_.bytes = file_.size();
    state_.positions += encoded.positions;
    formats::add_to(state_.losses, encoded.losses);
  }

  void drain() {
    while (!pipeline_.empty()) append_oldest();
  }

  void checkpoint_if_due() {
    if (Clock::now() - saved_ < std::chrono::duration<double>(destination_.checkpoint_seconds))
      return;
    drain();
    if (destination_.checkpoint) {
      file_.sync();
      if (spool_) spool_->sync();
      destination_.checkpoint(whole_);
    }
    if (shuffler_) shuffler_->discard_dealt();
    saved_ = Clock::now();
  }

  Plan& plan_;
  const Plan::OutputPart& part_;
  const Destination& destination_;
  ExportState& whole_;
  PartState& state_;
  const Session& session_;
  OutputFile file_;
  std::optional<OutputFile> spool_;
  std::optional<Shuffler> shuffler_;
  Clock::time_point saved_ = Clock::now();
  Pipeline<Encoded> pipeline_;  // last, for its tasks read the spool
};

}  // namespace

void rehearse_parts(Plan& plan, const Session& session) {
  for (const Plan::OutputPart& part : plan.parts) {
    Mixer::State state;
    Findings findings;
    session.terminal.begin("checking");
    chess::Records records;
    Mixer(plan, part, session, state, findings).fill(records, kLeastBatch, kLeastBatch);
    if (!state.finished) continue;
    const Encoded encoded = encode(plan.job, records);
    if (encoded.positions == 0) fail_all_lost(*plan.job.target, encoded.losses);
  }
}

void write_parts(Plan& plan, const Destination& destination, ExportState& state,
                 const Session& session) {
  state.parts.resize(plan.parts.size());
  for (size_t part = 0; part < plan.parts.size(); ++part) {
    if (!state.parts[part].finished) PartWriter(plan, part, destination, state, session).run();
  }
  if (!destination.spool.empty()) remove_tree(destination.spool);
  warn_of_barren_files(plan, state, session.terminal);
}

}  // namespace sparsefeed::offline
