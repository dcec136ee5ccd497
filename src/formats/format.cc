#include "formats/format.h"

#include <algorithm>
#include <array>

#include "formats/catalog.h"

namespace sparsefeed::formats {

std::span<const Format* const> all_formats() {
  static const std::array formats = {&binpack::format(), &bin::format(),         &plain::format(),
                                     &bullet::format(),  &bullet_text::format(), &marlin::format(),
                                     &viri::format(),    &epd::format(),         &pgn::format()};
  return formats;
}

const Format& format_named(std::string_view name) {
  std::string names;
  for (const Format* format : all_formats()) {
    if (format->name == name) return *format;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", format->name);
  }
  fail(ErrorKind::kInvalidArgument, "the format {} is not one of {}", quote(name), names);
}

std::vector<const Format*> formats_by_extension(std::string_view file_name) {
  std::string name(file_name);
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  if (name.ends_with(".gz") || name.ends_with(".zst")) name.resize(name.rfind('.'));
  std::vector<const Format*> formats;
  for (const Format* format : all_formats()) {
    const auto ends_name = [&](std::string_view extension) { return name.ends_with(extension); };
    if (std::ranges::any_of(format->extensions, ends_name)) formats.push_back(format);
  }
  return formats;
}

}  // namespace sparsefeed::formats
