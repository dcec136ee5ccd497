#include "server/service/methods/requests.h"

#include "base/error.h"
#include "base/nearest.h"
#include "base/url_text.h"

namespace sparsefeed::server {
namespace {

namespace pb = google::protobuf;

std::vector<stream::Source> to_sources(const pb::RepeatedPtrField<v1::Source>& sources) {
  std::vector<stream::Source> result;
  for (const v1::Source& source : sources) {
    result.push_back({{source.patterns().begin(), source.patterns().end()},
                      source.has_weight() ? source.weight() : 1,
                      {source.last().begin(), source.last().end()}});
  }
  return result;
}

stream::Even to_even(v1::Reading::Even even) {
  if (even == v1::Reading::EVEN_PAD) return stream::Even::kPad;
  return even == v1::Reading::EVEN_SPREAD ? stream::Even::kSpread : stream::Even::kNo;
}

// A name that is no file may have been meant for a dataset.
std::string advice_on_datasets(const std::string& name, const Datasets& datasets) {
  std::vector<std::string_view> names;
  for (const auto& [known, dataset] : datasets) names.push_back(known);
  if (names.empty() || name.size() > 256 || name.find_first_of("/*?[") != name.npos) return "";
  if (const auto close = nearest(name, names, 2))
    return fmt::format("; did you mean the dataset {}?", quote(*close));
  return name.find('.') != name.npos ? "" : "; nor is it one of the server's datasets";
}

// Whether the state resumes a pass that release 1 began.
bool continues_release_1(const v1::Identity& resume) {
  return resume.order_version() == 1 && !resume.sources().empty() &&
         resume.sources(0).names().empty();
}

}  // namespace

Selection select(const pb::RepeatedPtrField<v1::Source>& sources, const v1::Part* part,
                 const Datasets& datasets, bool has_order_key) {
  Selection selection{.sources = {to_sources(sources)}};
  stream::validate(selection.sources.list);
  const Dataset none;
  const Dataset* dataset = &none;
  size_t patterns = 0;
  for (const v1::Source& source : sources) {
    for (const std::string& pattern : source.patterns()) {
      const auto found = datasets.find(pattern);
      if (found != datasets.end()) dataset = &found->second;
      if (found != datasets.end() || patterns == 0) selection.name = without_url_secrets(pattern);
      ++patterns;
    }
  }
  if (dataset != &none) {
    if (patterns > 1 || sources.size() > 1) {
      fail(ErrorKind::kInvalidArgument,
           "{} is a dataset, which cannot be mixed with other files; for a file of that name, put "
           "./ before it",
           quote(selection.name));
    }
    if (!sources[0].last().empty()) {
      fail(ErrorKind::kInvalidArgument,
           "{} is a dataset, so the server's configuration says which files it has",
           quote(selection.name));
    }
    // A dataset may list many files, and the order that a key stands for has them already.
    if (!has_order_key) selection.sources = dataset->sources;
    selection.default_filter = dataset->filter;
    selection.default_own_rules = dataset->own;
    selection.default_split_by_game = dataset->split_by_game;
  } else if (patterns > 1) {
    selection.name += fmt::format(" and {} more", patterns - 1);
  } else if (patterns == 1) {
    selection.sources.list[0].advice_if_missing = advice_on_datasets(selection.name, datasets);
  }

  std::span<const double> split = dataset->split;
  if (part != nullptr && !part->split().empty())
    split = {part->split().data(), static_cast<size_t>(part->split().size())};
  const std::string& name = part != nullptr && !part->name().empty() ? part->name() : dataset->part;
  if (!name.empty()) selection.part = stream::Part::named(name, split);
  return selection;
}

stream::Reading to_reading(const v1::Reading& reading) {
  const bool stop = reading.on_damage() == v1::Reading::ON_DAMAGE_ERROR;
  return {
      .batching = {.batch_size = reading.batch_size(),
                   .rank = reading.rank(),
                   .world_size = reading.has_world_size() ? reading.world_size() : 1,
                   .drop_last = reading.drop_last(),
                   .even = to_even(reading.even()),
                   .may_starve = continues_release_1(reading.resume()),
                   .limit = reading.has_limit() ? std::optional(reading.limit()) : std::nullopt},
      .on_damage = stop ? stream::OnDamage::kError : stream::OnDamage::kWarn,
      .start = {reading.start().window(), reading.start().offset()},
      .batch_limit =
          reading.has_batch_limit() ? std::optional(reading.batch_limit()) : std::nullopt,
      .hold_window = reading.hold_window(),
      .order_key = reading.order_key()};
}

std::optional<stream::Identity> resumed_identity(const v1::Reading& reading) {
  if (!reading.has_resume()) return std::nullopt;
  stream::Identity identity{.order_version = reading.resume().order_version()};
  for (const auto& setting : reading.resume().settings())
    identity.settings[setting.first] = setting.second;
  if (!reading.order_key().empty()) return identity;
  for (const v1::Identity::Files& files : reading.resume().sources()) {
    std::vector<stream::Identity::File>& source = identity.files.emplace_back();
    for (int i = 0; i < files.ids_size(); ++i)
      source.push_back({files.ids(i), i < files.names_size() ? files.names(i) : ""});
  }
  identity.witness.assign(reading.resume().witness().begin(), reading.resume().witness().end());
  return identity;
}

}  // namespace sparsefeed::server
