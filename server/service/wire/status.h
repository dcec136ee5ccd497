// How a call ends.
#pragma once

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

// gRPC's name for the code, such as "NOT_FOUND".
std::string_view to_string(StatusCode code);

struct CallStatus {
  // Whether the operator should hear of it. A client that leaves, a server that stops and an order
  // key that has expired are all routine.
  bool is_failure() const;

  StatusCode code = StatusCode::kOk;
  std::string message;  // valid UTF-8
};

// The status for an exception, or success for none.
CallStatus status_of(const std::exception_ptr& failure);

}  // namespace sparsefeed::server
