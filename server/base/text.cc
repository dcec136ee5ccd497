#include "server/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace sparsefeed::server {
namespace {

// The length of the UTF-8 character that `text` starts with, or 0 if there is none.
size_t character_length(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  const auto length = static_cast<size_t>(std::countl_one(byte(0)));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = byte(0) & (0x7f >> length);
  for (size_t i = 1; i < length; ++i) {
    if (byte(i) >> 6 != 2) return 0;
    code = code << 6 | (byte(i) & 0x3f);
  }
  constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code >= kSmallest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

std::string presentable(std::string_view message) {
  // Each byte may take three on the wire, where 8 KiB is the limit.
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

}  // namespace sparsefeed::server
