#include "stream/identity.h"

#include <charconv>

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

void Identity::require_settings_of(const Identity& saved) const {
  const auto value = [](const Identity& identity, const std::string& name) {
    const auto found = identity.settings.find(name);
    return found == identity.settings.end() ? "off" : quote(found->second);
  };
  std::string differences;
  std::map<std::string, std::string> all = settings;
  all.insert(saved.settings.begin(), saved.settings.end());
  for (const auto& [name, unused] : all) {
    if (value(saved, name) == value(*this, name)) continue;
    if (differences.size() > 300) {
      differences += "; and more";
      break;
    }
    differences += fmt::format("{}{} was {} and is now {}", differences.empty() ? "" : "; ",
                               quote(name), value(saved, name), value(*this, name));
  }
  if (!differences.empty()) {
    fail(ErrorKind::kMismatch, "cannot resume: {}. Use the saved settings, or start a new stream",
         differences);
  }
}

}  // namespace sparsefeed::stream
