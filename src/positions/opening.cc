#include "positions/opening.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/random.h"
#include "formats/catalog.h"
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
    verdict->stage = Stage::first(settings_->sources.size());
    if (!saved_) return verdict;
    resumption_.require_settings(verdict->identity, saved_->identity);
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
        then(&PositionOpening::finish));
  }

  stream::NextStep finish(std::shared_ptr<const Calibration> calibration) {
    const auto make_order = [settings = settings_, blocks = blocks_, calibration] {
      return stream::job_at_hand(std::make_shared<PositionOrder>(settings, blocks, *calibration));
    };
    const Settings stage = settings_->stage.describe();
    stream::Opening opening{fmt::format("{} {} {} {} {}", list_->key, blocks_->files->key,
                                        settings_->epoch, stage, settings_->origins),
                            verdict_->identity, verdict_->warnings, make_order};
    opening.identity.settings.insert(stage.begin(), stage.end());
    opening.identity.settings.insert(describe_rates(rates_of(*settings_, *calibration)));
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
};

}  // namespace

stream::Step open(const Resources& resources, OrderSettings settings, formats::Needs needs,
                  const stream::Resumption& resumption, stream::Cursor start) {
  if (resumption.release_1_defaults) settings.take_release_1_defaults();
  if (settings.shuffle && !settings.cyclic) settings.epoch = resumption.epoch;
  stream::FileList::Request request{settings.sources, settings.part(), settings.shuffle,
                                    identity_of(settings, resumption.release_1_defaults),
                                    resumption};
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
