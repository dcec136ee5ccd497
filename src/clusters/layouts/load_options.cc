#include "clusters/layouts/load_options.h"

#include <fmt/format.h>

namespace sparsefeed::clusters {
namespace {

std::string key_of(const LoadOptions::Keys& keys) {
  if (!keys) return "all";
  std::string text = "only";
  for (const std::string& key : *keys) text += fmt::format(" {}:{}", key.size(), key);
  return text;
}

}  // namespace

std::string LoadOptions::key() const {
  return fmt::format("{} {} {} ({}) ({})", subgroups, low ? std::to_string(*low) : "first", high,
                     key_of(keys), keys_low ? key_of(keys_low) : "same");
}

}  // namespace sparsefeed::clusters
