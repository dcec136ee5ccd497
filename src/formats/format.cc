#include "formats/format.h"

#include <algorithm>
#include <array>

#include "formats/catalog.h"
#include "storage/extensions.h"

namespace sparsefeed::formats {

std::span<const Format* const> all_formats() {
  static const std::array formats = {&binpack::format(), &bin::format(),          &plain::format(),
                                     &bullet::format(),  &bullet_text::format(),  &marlin::format(),
                                     &viri::format(),    &epd::format(),          &pgn::format(),
                                     &table::format(),   &lichess_eval::format(), &monty::format()};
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
  const std::string extension = extension_within(std::string(file_name));
  // An archive may hold anything, unless it is named as OpenBench's are.
  if (file_name.ends_with(".pgn.tar")) return {&pgn::format()};
  std::vector<const Format*> formats;
  for (const Format* format : all_formats()) {
    if (std::ranges::count(format->extensions, extension) > 0) formats.push_back(format);
  }
  return formats;
}

}  // namespace sparsefeed::formats
