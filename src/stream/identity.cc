#include "stream/identity.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/error.h"

namespace sparsefeed::stream {
namespace {

constexpr const char* kEpoch = "epoch";
constexpr const char* kDefaults = "defaults";
constexpr const char* kRelease1 = "release 1";

uint64_t to_epoch(const std::string& text) {
  uint64_t epoch = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), epoch);
  if (error != std::errc() || stop != text.data() + text.size() || epoch > Resumption::kLastEpoch) {
    fail(ErrorKind::kInvalidArgument, "the epoch is {}; it must be from 0 to {}", quote(text),
         Resumption::kLastEpoch);
  }
  return epoch;
}

// Those that hold for all of a run's stages.
Identity lasting_settings(const Identity& identity) {
  Identity lasting;
  for (const char* name :
       {"kind", "seed", "cyclic", "shuffle", "part", "split_by", kEpoch, kDefaults}) {
    if (const auto found = identity.settings.find(name); found != identity.settings.end())
      lasting.settings.insert(*found);
  }
  return lasting;
}

std::optional<std::string_view> setting_of(const Identity& identity, const std::string& name) {
  const auto found = identity.settings.find(name);
  if (found == identity.settings.end()) return std::nullopt;
  return found->second;
}

// A long value is shown from a little before where it parts from the other.
std::string shown_beside(std::optional<std::string_view> value,
                         std::optional<std::string_view> other) {
  constexpr ptrdiff_t kLongestLead = 100;
  if (!value) return "off";
  const std::string_view rival = other.value_or("");
  const ptrdiff_t same = std::ranges::mismatch(*value, rival).in1 - value->begin();
  if (same <= kLongestLead) return quote(*value);
  return quote("..." + std::string(value->substr(same - kLongestLead / 2)));
}

}  // namespace

Resumption::Resumption(std::optional<Identity> state) : saved(std::move(state)) {
  if (!saved) return;
  auto& settings = saved->settings;
  const bool starts_epoch = saved->files.empty() && settings.contains(kEpoch);
  if (saved->order_version > kOrderVersion || (saved->order_version == 0 && !starts_epoch)) {
    fail(ErrorKind::kMismatch,
         "cannot resume: the state has order version {}, but this server knows versions 1 to {}",
         saved->order_version, kOrderVersion);
  }
  // No default of a stream of clusters has changed.
  if (saved->order_version == 1 && settings["kind"] != "clusters") settings[kDefaults] = kRelease1;

  if (settings.contains(kEpoch)) epoch = to_epoch(settings[kEpoch]);
  if (epoch == 0) settings.erase(kEpoch);
  release_1_defaults = settings.contains(kDefaults) && settings[kDefaults] == kRelease1;
  if (starts_epoch) saved.reset();
}

void Resumption::describe(Identity& identity) const {
  if (epoch > 0) identity.settings[kEpoch] = std::to_string(epoch);
  if (release_1_defaults) identity.settings[kDefaults] = kRelease1;
}

void Resumption::require_settings(const Identity& now, const Identity& then) const {
  std::string differences = lasting_settings(now).differences_from(lasting_settings(then));
  const bool is_lasting = !differences.empty();
  if (changes != Changes::kAdopt) differences = now.differences_from(then);
  if (differences.empty()) return;
  fail(ErrorKind::kMismatch, "cannot resume: {}. Use the saved settings, or {}", differences,
       is_lasting ? "start a new stream" : advice());
}

std::string_view Resumption::advice() const {
  return changes == Changes::kImpossible ? "start a new stream"
                                         : "go on in a new stage with changes=\"adopt\"";
}

std::string Identity::differences_from(const Identity& saved) const {
  std::string differences;
  // Dotted names come last, lest a filter's many settings crowd out the others.
  std::set<std::pair<bool, std::string>> all;
  for (const Identity* identity : {this, &saved}) {
    for (const auto& [name, unused] : identity->settings)
      all.emplace(name.find('.') != std::string::npos, name);
  }
  for (const auto& [is_dotted, name] : all) {
    const std::optional<std::string_view> before = setting_of(saved, name);
    const std::optional<std::string_view> now = setting_of(*this, name);
    if (before == now) continue;
    if (differences.size() > 300) {
      differences += "; and more";
      break;
    }
    differences += fmt::format("{}{} was {} and is now {}", differences.empty() ? "" : "; ",
                               quote(name), shown_beside(before, now), shown_beside(now, before));
  }
  return differences;
}

}  // namespace sparsefeed::stream
