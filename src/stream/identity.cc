#include "stream/identity.h"

#include "base/error.h"

namespace sparsefeed::stream {

void Identity::require_settings_of(const Identity& saved) const {
  if (saved.order_version != order_version) {
    fail(ErrorKind::kMismatch,
         "cannot resume: the state has order version {}, but this server knows version {}",
         saved.order_version, order_version);
  }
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
