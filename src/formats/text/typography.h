#pragma once

#include <string>
#include <string_view>

namespace sparsefeed::formats {

// Text from a web page or a word processor, in UTF-8 or Windows-1252, with ASCII for its dashes,
// spaces, quotes, halves and figurines. Symbols that only annotate become spaces; letters stay.
std::string to_plain_text(std::string_view text);

}  // namespace sparsefeed::formats
