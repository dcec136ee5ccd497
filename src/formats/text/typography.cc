#include "formats/text/typography.h"

#include <algorithm>
#include <array>

namespace sparsefeed::formats {
namespace {

struct Replacement {
  std::string_view typeset;
  std::string_view plain;
};

// clang-format off
constexpr auto kReplacements = std::to_array<Replacement>({
    {"‐", "-"}, {"‑", "-"}, {"‒", "-"}, {"–", "-"}, {"—", "-"}, {"―", "-"}, {"−", "-"},
    {"…", "..."}, {"½", "1/2"}, {"×", "x"}, {"†", "+"}, {"‡", "#"}, {"±", " "},
    {"“", "\""}, {"”", "\""}, {"„", "\""}, {"″", "\""},
    {"♔", "K"}, {"♕", "Q"}, {"♖", "R"}, {"♗", "B"}, {"♘", "N"}, {"♙", ""},
    {"♚", "K"}, {"♛", "Q"}, {"♜", "R"}, {"♝", "B"}, {"♞", "N"}, {"♟", ""},
    {"\u00a0", " "}, {"\ufeff", ""}, {"\u2060", ""},
    // Windows-1252.
    {"\x96", "-"}, {"\x97", "-"}, {"\x85", "..."}, {"\xbd", "1/2"}, {"\xd7", "x"}, {"\xb1", " "},
    {"\x93", "\""}, {"\x94", "\""}, {"\xa0", " "}});
// clang-format on

// U+2000 to U+2FFF in UTF-8: spaces, arrows, and the signs for "slightly better" and the like.
bool starts_with_symbol(std::string_view text) { return text.size() >= 3 && text[0] == '\xe2'; }

}  // namespace

std::string to_plain_text(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto starts_text = [&](const Replacement& each) {
      return text.starts_with(each.typeset);
    };
    const auto* known = static_cast<uint8_t>(text[0]) < 0x80
                            ? kReplacements.end()
                            : std::ranges::find_if(kReplacements, starts_text);
    const Replacement step = known != kReplacements.end() ? *known
                             : starts_with_symbol(text)
                                 ? Replacement{text.substr(0, 3), " "}
                                 : Replacement{text.substr(0, 1), text.substr(0, 1)};
    plain += step.plain;
    text.remove_prefix(step.typeset.size());
  }
  return plain;
}

}  // namespace sparsefeed::formats
