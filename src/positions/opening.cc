#include "positions/opening.h"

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

stream::Identity identity_of(const OrderSettings& settings) {
  stream::Identity identity{
      .settings = {{"kind", "positions"},
                   {"seed", std::to_string(settings.seed)},
                   {"cyclic", settings.cyclic ? "true" : "false"},
                   {"shuffle", settings.shuffle ? "true" : "false"},
                   {"shuffle_window", std::to_string(settings.shuffle_window)}}};
  for (const auto& [name, value] : settings.rules().describe())
    identity.settings["filter." + name] = value;
  return identity;
}

// Which rules judge filled labels. Without such fills it is no part of the order.
void describe_judged_fills(const OrderSettings& settings, stream::Identity& identity) {
  const bool fills = std::ranges::any_of(settings.interpretations, [](const auto& entry) {
    return entry.second.fill.score || entry.second.fill.result;
  });
  const filter::Settings rules = settings.rules();
  if (fills && rules.wld_filtered && rules.wld_judges_fills)
    identity.settings["filter.wld_filtered.fills"] = "judged";
  if (fills && rules.skip_placeholder_zero && rules.placeholder_judges_fills)
    identity.settings["filter.skip_placeholder_zero.fills"] = "judged";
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
};

// One stream's way through the steps. They run one after another, and each leaves its product here.
class PositionOpening : public std::enable_shared_from_this<PositionOpening> {
 public:
  PositionOpening(const Resources& resources, OrderSettings settings, formats::Needs needs,
                  std::optional<stream::Identity> saved)
      : resources_(resources),
        settings_(std::make_shared<OrderSettings>(std::move(settings))),
        needs_(std::move(needs)),
        saved_(std::move(saved)) {}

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
    for (const PositionFile& file : examined_->files) {
      file.require(needs_);
      if (!file.is_empty()) unit.add(file.location.name, file.detection, *file.interpretation);
    }
    for (size_t source = 0; source < examined_->source_count(); ++source)
      warn_of_empty(examined_->of_source(source), verdict->warnings);
    verdict->identity.settings.merge(describe_files(*examined_));
    if (saved_) verdict->identity.require_settings_of(*saved_);
    return verdict;
  }

  stream::NextStep prepare(std::shared_ptr<const Verdict> verdict) {
    verdict_ = std::move(verdict);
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
    return stream::Opening{
        fmt::format("{} {} {}", list_->key, blocks_->files->key, settings_->epoch),
        verdict_->identity, verdict_->warnings, make_order};
  }

  const Resources resources_;
  const std::shared_ptr<const OrderSettings> settings_;
  const formats::Needs needs_;
  const std::optional<stream::Identity> saved_;  // without its files

  std::shared_ptr<const stream::FileList> list_;
  std::shared_ptr<const FileSet> examined_;
  std::shared_ptr<const Verdict> verdict_;
  std::shared_ptr<const SourceBlocks> blocks_;
};

}  // namespace

stream::Step open(const Resources& resources, OrderSettings settings, formats::Needs needs,
                  const stream::Resumption& resumption) {
  if (resumption.release_1_defaults) settings.take_release_1_defaults();
  if (settings.shuffle && !settings.cyclic) settings.epoch = resumption.epoch;
  stream::FileList::Request request{settings.sources, settings.blocks.part, settings.shuffle,
                                    identity_of(settings), resumption};
  if (!resumption.release_1_defaults) describe_judged_fills(settings, request.identity);
  std::optional<stream::Identity> saved;
  if (std::optional<stream::Identity>& but_for_files = request.resumption.saved) {
    saved = {but_for_files->order_version, but_for_files->settings};
    std::erase_if(but_for_files->settings,
                  [](const auto& setting) { return setting.first.starts_with(kOfFiles); });
  }
  return std::make_shared<PositionOpening>(resources, std::move(settings), std::move(needs),
                                           std::move(saved))
      ->list(std::move(request));
}

}  // namespace sparsefeed::positions
