#include "positions/opening.h"

#include <algorithm>
#include <set>

#include "base/random.h"
#include "formats/catalog.h"
#include "formats/units.h"

namespace sparsefeed::stream {
namespace {

using Settings = std::map<std::string, std::string>;

// These settings are known only once the files are.
constexpr std::string_view kOfFiles = "files.";

Identity identity_of(const PositionOrderSettings& settings) {
  Identity identity{.settings = {{"kind", "positions"},
                                 {"seed", std::to_string(settings.seed)},
                                 {"cyclic", settings.cyclic ? "true" : "false"},
                                 {"shuffle", settings.shuffle ? "true" : "false"},
                                 {"shuffle_window", std::to_string(settings.shuffle_window)}}};
  for (const auto& [name, value] : settings.rules().describe())
    identity.settings["filter." + name] = value;
  return identity;
}

// Which rules judge filled labels. Without such fills it is no part of the order.
void describe_judged_fills(const PositionOrderSettings& settings, Identity& identity) {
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
Settings describe_files(const std::vector<BlockList>& sources) {
  struct Values {
    std::set<std::string> distinct;
    uint64_t files = 0;
    uint64_t hash = 0;
  };
  std::map<std::string, Values> by_name;
  uint64_t files = 0;
  for (const BlockList& source : sources) {
    for (const PositionFile& file : source.files()) {
      Settings settings = file.interpretation().describe();
      const formats::Format* format = file.detection().format;
      if (format != &formats::binpack::format()) settings["format"] = format->name;
      for (const auto& [name, value] : settings) {
        Values& values = by_name[name];
        values.distinct.insert(value);
        ++values.files;
        for (const char letter : value) values.hash = make_key(values.hash, files, letter);
      }
      ++files;
    }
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

class Lister {
 public:
  Lister(const PositionOrderSettings& settings, const formats::Needs& needs,
         std::vector<std::string>& warnings)
      : settings_(settings), needs_(needs), warnings_(warnings) {}

  BlockList list_blocks(std::vector<ListedFile> listed, const Source& source) {
    std::vector<std::shared_ptr<const formats::Interpretation>> interpretations;
    interpretations.reserve(source.patterns.size());
    for (const std::string& pattern : source.patterns) {
      const auto found = settings_.interpretations.find(pattern);
      interpretations.push_back(std::make_shared<formats::Interpretation>(
          found != settings_.interpretations.end() ? found->second : formats::kAsStored));
    }
    std::vector<PositionFile> files;
    files.reserve(listed.size());
    for (ListedFile& one : listed) {
      const auto& interpretation = interpretations[one.pattern];
      const PositionFile& file = files.emplace_back(std::move(one), interpretation, room_);
      room_ -= file.unwrapped_bytes();
      require(needs_, file.location.name, file.detection(), *interpretation);
      if (file.size() > 0) unit_.add(file.location.name, file.detection(), *interpretation);
    }
    warn_of_empty(files);
    BlockList blocks(std::move(files), settings_.part, settings_.part_key);
    if (blocks.size() == 0) {
      fail(ErrorKind::kMismatch,
           "the part {} of {} is empty: parts are made of whole 1 MiB blocks, so it needs more "
           "data or a larger share",
           settings_.part->name, name_of(source));
    }
    return blocks;
  }

 private:
  void warn_of_empty(const std::vector<PositionFile>& files) {
    const auto is_empty = [](const PositionFile& file) { return file.size() == 0; };
    const size_t empty = std::ranges::count_if(files, is_empty);
    if (empty == 0) return;
    const std::string message = std::ranges::find_if(files, is_empty)->location.name +
                                ": the file is empty" +
                                (empty > 1 ? fmt::format(", and so are {} more", empty - 1) : "");
    if (empty == files.size()) throw Error(ErrorKind::kDamaged, message);
    warnings_.push_back(message);
  }

  const PositionOrderSettings& settings_;
  const formats::Needs& needs_;
  std::vector<std::string>& warnings_;
  formats::DeliveredUnit unit_;
  uint64_t room_ = settings_.most_unwrapped_bytes;
};

}  // namespace

void validate(const PositionOrderSettings& settings) {
  validate(settings.sources, settings.cyclic && settings.shuffle);
  settings.rules().validate();
  if (settings.shuffle_window == 0 ||
      settings.shuffle_window > PositionOrderSettings::kMaxShuffleWindow) {
    fail(ErrorKind::kInvalidArgument, "shuffle_window is {}; it must be from 1 to {}",
         settings.shuffle_window, PositionOrderSettings::kMaxShuffleWindow);
  }
  if (settings.interpretations.empty()) return;
  std::set<std::string_view> patterns;
  for (const Source& source : settings.sources)
    patterns.insert(source.patterns.begin(), source.patterns.end());
  for (const auto& [pattern, interpretation] : settings.interpretations) {
    if (!patterns.contains(pattern)) {
      fail(ErrorKind::kInvalidArgument, "{} has an interpretation, but is in no source",
           quote(pattern));
    }
    interpretation.validate();
  }
}

Opening open(const Roots& roots, PositionOrderSettings settings, const formats::Needs& needs,
             const Resumption& resumption) {
  if (resumption.release_1_defaults) settings.take_release_1_defaults();
  if (settings.shuffle && !settings.cyclic) settings.epoch = resumption.epoch;
  Identity identity = identity_of(settings);
  if (!resumption.release_1_defaults) describe_judged_fills(settings, identity);

  Resumption but_for_files = resumption;
  if (but_for_files.saved) {
    std::erase_if(but_for_files.saved->settings,
                  [](const auto& setting) { return setting.first.starts_with(kOfFiles); });
  }
  FileList list(roots, {settings.sources, settings.part, settings.shuffle, std::move(identity),
                        but_for_files});
  Lister lister(settings, needs, list.warnings);
  auto sources = std::make_shared<std::vector<BlockList>>();
  for (size_t i = 0; i < list.sources.size(); ++i)
    sources->push_back(lister.list_blocks(std::move(list.sources[i]), settings.sources[i]));

  for (const auto& [name, value] : describe_files(*sources)) {
    list.identity.settings[name] = value;
    list.key += fmt::format(" {}={}", name, value);
  }
  if (resumption.saved) list.identity.require_settings_of(*resumption.saved);
  // A stream that refuses a file must not get the windows of one that is permitted to read it.
  std::string permissions;
  for (const auto& [pattern, interpretation] : settings.interpretations) {
    if (interpretation.round_results) permissions += pattern + '\0';
  }
  list.key += fmt::format(" {} {}", digest(permissions), settings.epoch);
  return {std::move(list.key), std::move(list.identity), std::move(list.warnings),
          [settings, sources] { return position_order_job(settings, sources); }};
}

}  // namespace sparsefeed::stream
