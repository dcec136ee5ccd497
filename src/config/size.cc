#include "config/size.h"

#include <CLI/CLI.hpp>
#include <charconv>

namespace sparsefeed::config {

std::optional<uint64_t> parse_size(const std::string& text) {
  double amount = 0;
  const char* const end = text.data() + text.size();
  const auto [unit, error] =
      std::from_chars(text.data(), text.data() + text.size(), amount, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;

  // CLI11 takes no fractions, so it is asked for the size of one unit.
  std::string unit_bytes = "1 " + std::string(unit, end);
  try {
    CLI::AsSizeValue(/*kb_is_1000=*/false)(unit_bytes);
  } catch (const CLI::ValidationError&) {
    return std::nullopt;
  }
  const double bytes = amount * std::stod(unit_bytes);
  return bytes >= 0 && bytes <= kLargestSize ? std::optional<uint64_t>(bytes) : std::nullopt;
}

}  // namespace sparsefeed::config
