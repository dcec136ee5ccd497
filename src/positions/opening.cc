#include "positions/opening.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/random.h"
#include "formats/catalog.h"
#include "formats/side_files.h"
#include "formats/units.h"
#include "positions/position_order.h"

namespace sparsefeed::positions {
namespace {

using Settings = std::map<std::string, std::string>;

// These settings are known only once the files are.
constexpr std::string_view kOfFiles = "files.";

void describe_filter(const filter::Settings& rules, const std::string& prefix, bool has_fills,
                     Settings& settings) {
  for (const auto& [name, value] : rules.describe()) settings[prefix + name] = value;
  // Which rules judge filled labels. Without such fills it is no part of the order.
  if (has_fills && rules.wld_filtered && rules.wld_judges_fills)
    settings[prefix + "wld_filtered.fills"] = "judged";
  if (has_fills && rules.skip_placeholder_zero && rules.placeholder_judges_fills)
    settings[prefix + "skip_placeholder_zero.fills"] = "judged";
}

// In a run that release 1 began, every rule judges fills, which its states do not say.
stream::Identity identity_of(const OrderSettings& settings, bool release_1_defaults) {
  Settings text = {{"kind", "positions"},
                   {"seed", std::to_string(settings.seed)},
                   {"cyclic", settings.cyclic ? "true" : "false"},
                   {"shuffle", settings.shuffle ? "true" : "false"},
                   {"shuffle_window", std::to_string(settings.shuffle_window)}};
  if (settings.games) text["split_by"] = "game";
  const bool has_fills =
      !release_1_defaults && std::ranges::any_of(settings.interpretations, [](const auto& entry) {
        return entry.second.fill.score || entry.second.fill.result;
      });
  describe_filter(settings.rules(), "filter.", has_fills, text);
  text.merge(settings.own.describe());
  for (size_t source = 0; const SourceRules& its : settings.source_rules) {
    const std::string prefix = fmt::format("sources[{}].", source++);
    if (its.keep) text[prefix + "keep"] = filter::OwnRules{its.keep}.describe().at("keep");
    if (!its.filter) continue;
    text[prefix + "filter"] = "own";
    describe_filter(*its.filter, prefix + "filter.", has_fills, text);
  }
  return {.settings = std::move(text)};
}

// How the files are read, without their names. Where they differ, a setting lists the values, and a
// hash tells which file has which.
Settings describe_files(const FileSet& set) {
  struct Values {
    std::set<std::string> distinct;
    uint64_t files = 0;
    uint64_t hash = 0;
  };
  std::map<std::string, Values> by_name;
  uint64_t files = 0;
  for (const PositionFile& file : set.files) {
    Settings settings = file.interpretation->describe();
    const formats::Format* format = file.detection.format;
    if (format != &formats::binpack::format()) settings["format"] = format->name;
    for (const auto& [name, value] : settings) {
      Values& values = by_name[name];
      values.distinct.insert(value);
      ++values.files;
      for (const char letter : value) values.hash = make_key(values.hash, files, letter);
    }
    ++files;
  }
  Settings settings;
  for (const auto& [name, values] : by_name) {
    std::string& text = settings[std::string(kOfFiles) + name];
    for (const std::string& value : values.distinct) text += (text.empty() ? "" : ", ") + value;
    if (values.files < files || values.distinct.size() > 1) {
      text += fmt::format(" for {} of {} files ({:016x})", values.files, files, values.hash);
    }
  }
  return settings;
}

void warn_of_empty(std::span<const PositionFile> files, std::vector<std::string>& warnings) {
  const size_t empty = std::ranges::count_if(files, &PositionFile::is_empty);
  if (empty == 0) return;
  const std::string message = std::ranges::find_if(files, &PositionFile::is_empty)->location.name +
                              ": the file is empty" +
                              (empty > 1 ? fmt::format(", and so are {} more", empty - 1) : "");
  if (empty == files.size()) throw Error(ErrorKind::kDamaged, message);
  warnings.push_back(message);
}

// What a stream tells its client, once its files are known to suit it.
struct Verdict final : stream::Product {
  size_t bytes() const override { return 0; }

  stream::Identity identity;
  std::vector<std::string> warnings;
  Stage stage;
};

// One stream's way through the steps. They run one after another, and each leaves its product here.
class PositionOpening : public std::enable_shared_from_this<PositionOpening> {
 public:
  PositionOpening(const Resources& resources, OrderSettings settings, formats::Needs needs,
                  const stream::Resumption& resumption, std::optional<SavedStage> saved,
                  stream::Cursor start)
      : resources_(resources),
        settings_(std::make_shared<OrderSettings>(std::move(settings))),
        needs_(std::move(needs)),
        resumption_(std::nullopt),
        saved_(std::move(saved)),
        start_(start) {
    resumption_.changes = resumption.changes;
  }

  stream::Step list(stream::FileList::Request request) {
    return list_files(resources_.storage, std::move(request), then(&PositionOpening::examine));
  }

 private:
  template <class T>
  stream::Then<T> then(stream::NextStep (PositionOpening::*next)(std::shared_ptr<const T>)) {
    return std::bind_front(next, shared_from_this());
  }

  bool is_release_1_state() const { return saved_ && saved_->identity.order_version == 1; }

  stream::NextStep examine(std::shared_ptr<const stream::FileList> list) {
    list_ = std::move(list);
    return examine_files(list_, settings_, then(&PositionOpening::judge));
  }

  // It comes before the unpacking, so that nobody waits minutes to be refused.
  stream::NextStep judge(std::shared_ptr<const FileSet> examined) {
    examined_ = std::move(examined);
    return stream::own_step<Verdict>([self = shared_from_this()] { return self->verdict(); },
                                     then(&PositionOpening::prepare));
  }

  std::shared_ptr<const Verdict> verdict() const {
    const auto verdict = std::make_shared<Verdict>();
    verdict->identity = list_->identity;
    verdict->warnings = list_->warnings;
    formats::DeliveredUnit unit;
    for (size_t source = 0; source < examined_->source_count(); ++source) {
      formats::Needs needs = needs_of(*settings_, source);
      needs.insert(needs.end(), needs_.begin(), needs_.end());
      for (const PositionFile& file : examined_->of_source(source)) {
        file.require(needs);
        if (!file.is_empty()) unit.add(file.location.name, file.detection, *file.interpretation);
      }
      warn_of_empty(examined_->of_source(source), verdict->warnings);
    }
    verdict->identity.settings.merge(describe_files(*examined_));
    std::set<std::string> idle;
    for (const SourceFilter& each : settings_->source_filters()) {
      for (std::string& warning : each.settings.idle_settings()) idle.insert(std::move(warning));
    }
    verdict->warnings.insert(verdict->warnings.end(), idle.begin(), idle.end());
    verdict->stage = Stage::first(settings_->sources.size());
    if (!saved_) return verdict;
    stream::Identity saved = saved_->identity;
    // Release 1 took some tables for epd.
    const auto is_table = [](const PositionFile& file) { return file.detection.layout != nullptr; };
    if (is_release_1_state() && std::ranges::any_of(examined_->files, is_table))
      saved.settings["files.format"] = verdict->identity.settings.at("files.format");
    resumption_.require_settings(verdict->identity, saved);
    verdict->stage =
        resumption_.changes == stream::Changes::kAdopt
            ? saved_->adopt(verdict->identity, settings_->sources, start_, verdict->warnings)
            : saved_->stage;
    return verdict;
  }

  stream::NextStep prepare(std::shared_ptr<const Verdict> verdict) {
    verdict_ = std::move(verdict);
    settings_->stage = verdict_->stage;
    return prepare_files(examined_, resources_, then(&PositionOpening::list_blocks));
  }

  stream::NextStep list_blocks(std::shared_ptr<const FileSet> files) {
    return stream::own_step<SourceBlocks>(
        [files, settings = settings_] { return std::make_shared<SourceBlocks>(files, *settings); },
        then(&PositionOpening::calibrate));
  }

  stream::NextStep calibrate(std::shared_ptr<const SourceBlocks> blocks) {
    blocks_ = std::move(blocks);
    std::string key = "calibration " + examined_->key;
    for (const auto& [name, value] : list_->identity.settings) {
      if (name != "seed" && name != "epoch") key += fmt::format("\n{}={}", name, value);
    }
    return stream::step<Calibration>(
        key, [settings = settings_, blocks = blocks_] { return calibration_job(settings, blocks); },
        then(&PositionOpening::check_cursor));
  }

  // A cursor of release 1 counts that release's entries. It holds only if the sample and its own
  // window have none that are new.
  stream::NextStep check_cursor(std::shared_ptr<const Calibration> calibration) {
    calibration_ = std::move(calibration);
    if (!is_release_1_state() || settings_->stage.number > 1) return finish();
    if (!calibration_->new_file.empty()) return begin_next_stage(calibration_->new_file);
    if (start_.offset == 0) return finish();
    return stream::own_step<PositionOrder>(
        [settings = settings_, blocks = blocks_, calibration = calibration_] {
          return std::make_shared<PositionOrder>(settings, blocks, *calibration);
        },
        then(&PositionOpening::read_window));
  }

  stream::NextStep read_window(std::shared_ptr<const PositionOrder> order) {
    if (start_.window >= order->outline().windows.value_or(UINT64_MAX)) return finish();
    const auto make_job = [order, window = start_.window] {
      stream::Job job = order->window_job(window);
      // The job needs its order, even if this opening is given up.
      job.finish = [order, finish = std::move(job.finish)] { return finish(); };
      return job;
    };
    return stream::step<PositionWindow>("", make_job, then(&PositionOpening::check_window),
                                        order->outline().bytes);
  }

  stream::NextStep check_window(std::shared_ptr<const PositionWindow> window) {
    return window->new_file.empty() ? finish() : begin_next_stage(window->new_file);
  }

  stream::NextStep begin_next_stage(const std::string& new_file) {
    const std::vector<BlockRate> rates = rates_of(*settings_, *calibration_);
    Stage& stage = settings_->stage;
    stage.number = 2;
    stage.window = start_.window + (start_.offset > 0 ? 1 : 0);
    for (size_t i = 0; i < rates.size(); ++i) stage.sources[i].turn = rates[i].before(stage.window);
    return finish(fmt::format(
        "{} now gives positions or labels that release 1 did not read, so its state resumes at the "
        "next window, number {}{}",
        new_file, stage.window, settings_->cyclic ? "" : "; in small data that ends the pass"));
  }

  stream::NextStep finish(const std::string& warning = "") {
    const auto make_order = [settings = settings_, blocks = blocks_, calibration = calibration_] {
      return stream::job_at_hand(std::make_shared<PositionOrder>(settings, blocks, *calibration));
    };
    const Settings stage = settings_->stage.describe();
    stream::Opening opening{fmt::format("{} {} {} {} {}", list_->key, blocks_->files->key,
                                        settings_->epoch, stage, settings_->origins),
                            verdict_->identity, verdict_->warnings, make_order};
    opening.identity.settings.insert(stage.begin(), stage.end());
    opening.identity.settings.insert(describe_rates(rates_of(*settings_, *calibration_)));
    if (!warning.empty()) opening.warnings.push_back(warning);
    return opening;
  }

  const Resources resources_;
  const std::shared_ptr<OrderSettings> settings_;
  const formats::Needs needs_;     // of the batches
  stream::Resumption resumption_;  // without its state
  const std::optional<SavedStage> saved_;
  const stream::Cursor start_;

  std::shared_ptr<const stream::FileList> list_;
  std::shared_ptr<const FileSet> examined_;
  std::shared_ptr<const Verdict> verdict_;
  std::shared_ptr<const SourceBlocks> blocks_;
  std::shared_ptr<const Calibration> calibration_;
};

}  // namespace

stream::Step open(const Resources& resources, OrderSettings settings, formats::Needs needs,
                  const stream::Resumption& resumption, stream::Cursor start) {
  if (resumption.release_1_defaults) settings.take_release_1_defaults();
  if (settings.shuffle && !settings.cyclic) settings.epoch = resumption.epoch;
  stream::FileList::Request request{settings.sources, settings.part(), settings.shuffle,
                                    identity_of(settings, resumption.release_1_defaults),
                                    resumption};
  request.folders.narrow = formats::leave_out_side_files;
  request.folders.may_narrow = formats::may_be_side_file;
  request.folders.is_data = [](const std::string& name) {
    return !formats::formats_by_extension(name).empty();
  };
  std::optional<SavedStage> saved;
  if (std::optional<stream::Identity>& but_for_files = request.resumption.saved) {
    but_for_files->settings = saved.emplace(*but_for_files).identity.settings;
    std::erase_if(but_for_files->settings,
                  [](const auto& setting) { return setting.first.starts_with(kOfFiles); });
  }
  return std::make_shared<PositionOpening>(resources, std::move(settings), std::move(needs),
                                           resumption, std::move(saved), start)
      ->list(std::move(request));
}

}  // namespace sparsefeed::positions
