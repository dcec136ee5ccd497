#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace sparsefeed {

void fail_errno(int error_number, std::string_view name, std::string_view action) {
  ErrorKind kind = ErrorKind::kIo;
  if (error_number == ENOENT || error_number == ENOTDIR) kind = ErrorKind::kNotFound;
  if (error_number == EACCES || error_number == EPERM) kind = ErrorKind::kForbidden;
  fail(kind, "{}: {}: {}", name, action, std::generic_category().message(error_number));
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 200;
  std::string result = "'";
  for (const char letter : text.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte >= 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += letter;
    }
  }
  return result + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace sparsefeed
