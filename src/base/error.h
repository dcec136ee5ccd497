#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace sparsefeed {

// What the caller can do about an error. The server maps each kind to one gRPC status.
enum class ErrorKind {
  kInvalidArgument,  // the request is wrong
  kNotFound,         // no such file
  kForbidden,        // outside the roots, or unreadable
  kMismatch,         // the data or a saved state does not fit the request
  kDamaged,          // the file's bytes are wrong
  kLimit,            // past a stated limit
  kIo,               // the operating system could not read or write
  kUnavailable,      // the server is stopping; another or a later one will do
  kForgotten,        // what an earlier call left on the server is gone; ask in full
  kInternal,         // our fault
};

// The one exception for bad outside input. Its message names the thing, the place and the way out.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

// Throws "`name`: `action`: <what errno says>".
[[noreturn]] void fail_errno(int error_number, std::string_view name, std::string_view action);

// Untrusted text made fit for a message: in quotes, with control bytes escaped, cut when long.
std::string quote(std::string_view text);

// Bytes of a file that were skipped. Unlike an Error it need not stop the reader.
struct Damage {
  std::string file;
  uint64_t offset = 0;
  std::string cause;  // a phrase that itself gives the place

  std::string message() const { return file + ": " + cause; }
  bool operator==(const Damage&) const = default;
};

}  // namespace sparsefeed
