#include "expression/source_text.h"

#include <algorithm>

namespace sparsefeed::expression {
namespace {

constexpr size_t kBytesASide = 60;

// One printable ASCII character for each of the text's, so that a caret below it lines up.
std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if ((byte & 0xc0) == 0x80) continue;  // the rest of a UTF-8 character
    shown += byte >= 0x7f ? '?' : std::max(letter, ' ');
  }
  return shown;
}

}  // namespace

void SourceText::refuse(size_t at, std::string_view problem, ErrorKind kind) const {
  std::string_view before = std::string_view(text).substr(0, at);
  std::string_view after = std::string_view(text).substr(before.size());
  const auto earlier_lines = std::ranges::count(before, '\n');
  before.remove_prefix(before.rfind('\n') + 1);
  after = after.substr(0, after.find_first_of("\r\n"));
  const std::string left = before.size() > kBytesASide
                               ? "..." + printable(before.substr(before.size() - kBytesASide))
                               : printable(before);
  fail(kind, "{}{}: {}\n    {}{}{}\n    {:>{}}", subject,
       earlier_lines > 0 ? fmt::format(", line {}", earlier_lines + 1) : "", problem, left,
       printable(after.substr(0, kBytesASide)), after.size() > kBytesASide ? "..." : "", '^',
       left.size() + 1);
}

}  // namespace sparsefeed::expression
