// Telling URLs from paths, in text that is not parsed any further.
#pragma once

#include <string>
#include <string_view>

namespace sparsefeed {

// Whether it starts with SCHEME://. For the schemes that can be read, one slash will do, which is
// what Python's pathlib leaves of the two.
bool is_url(std::string_view text);

// Of a URL, without a user's name, a password and a web address's query. Other text stays as it is.
std::string without_url_secrets(std::string_view text);

}  // namespace sparsefeed
