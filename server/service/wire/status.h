// How a call ends.
#pragma once

#include <array>
#include <exception>
#include <string>
#include <string_view>

namespace sparsefeed::server {

// gRPC's status codes, with gRPC's numbers, as far as the server uses them.
enum class StatusCode {
  kOk = 0,
  kCancelled = 1,
  kInvalidArgument = 3,
  kNotFound = 5,
  kPermissionDenied = 7,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kAborted = 10,
  kOutOfRange = 11,
  kUnimplemented = 12,
  kInternal = 13,
  kUnavailable = 14,
  kDataLoss = 15,
  kUnauthenticated = 16,
};

// The codes that the operator should hear of. A client that leaves, a server that stops and an
// order key that has expired are all routine.
inline constexpr std::array kFailureCodes = {
    StatusCode::kInvalidArgument,   StatusCode::kNotFound,           StatusCode::kPermissionDenied,
    StatusCode::kResourceExhausted, StatusCode::kFailedPrecondition, StatusCode::kAborted,
    StatusCode::kUnimplemented,     StatusCode::kInternal,           StatusCode::kDataLoss,
    StatusCode::kUnauthenticated};

// How the message of a stream that somebody has stopped starts. Clients go by it.
inline constexpr std::string_view kStoppedBy = "stopped by ";

// gRPC's name for the code, such as "NOT_FOUND".
std::string_view to_string(StatusCode code);

struct CallStatus {
  bool is_failure() const;

  StatusCode code = StatusCode::kOk;
  std::string message;  // valid UTF-8
};

// The status for an exception, or success for none.
CallStatus status_of(const std::exception_ptr& failure);

}  // namespace sparsefeed::server
