#include "server/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>

#include "base/size_text.h"

namespace sparsefeed::server {
namespace {

// The length of the UTF-8 character that `text` starts with, or 0 if there is none.
size_t character_length(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* end = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.data() + text.size());
  return code == utf::illegal || code == utf::incomplete ? 0 : end - text.data();
}

}  // namespace

std::string presentable(std::string_view message) {
  // gRPC may escape each byte of a status as three, and allows 8 KiB.
  constexpr size_t kLongest = 2000;
  std::string result;
  while (!message.empty() && result.size() < kLongest) {
    const size_t length = character_length(message);
    result += length > 0 ? std::string(message.substr(0, length))
                         : fmt::format("\\x{:02x}", static_cast<unsigned char>(message[0]));
    message.remove_prefix(std::max<size_t>(1, length));
  }
  return message.empty() ? result : result + "...";
}

std::string one_line(std::string_view message) {
  std::string result;
  for (const char letter : presentable(message)) {
    const auto byte = static_cast<unsigned char>(letter);
    result += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return result;
}

std::string short_name(std::string_view name) { return one_line(name.substr(0, 200)); }

std::string progress_text(const Progress& progress) {
  const bool in_bytes = progress.unit == Progress::Unit::kBytes;
  const auto amount = [&](uint64_t count) {
    return in_bytes ? size_text(count) : std::to_string(count);
  };
  if (progress.done == 0 && progress.total == 0) return progress.activity;
  return fmt::format("{}, {}{}{}", progress.activity, amount(progress.done),
                     progress.total > 0 ? " of " + amount(progress.total) : "",
                     in_bytes ? "" : " files");
}

}  // namespace sparsefeed::server
