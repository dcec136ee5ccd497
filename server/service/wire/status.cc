#include "server/service/wire/status.h"

#include <algorithm>

#include "base/error.h"
#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

using enum StatusCode;

StatusCode code_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidArgument:
      return kInvalidArgument;
    case ErrorKind::kNotFound:
      return kNotFound;
    case ErrorKind::kForbidden:
      return kPermissionDenied;
    case ErrorKind::kMismatch:
      return kFailedPrecondition;
    case ErrorKind::kDamaged:
      return kDataLoss;
    case ErrorKind::kLimit:
      return kResourceExhausted;
    case ErrorKind::kIo:
      return kAborted;
    case ErrorKind::kUnavailable:
      return kUnavailable;
    case ErrorKind::kForgotten:
      return kOutOfRange;
    case ErrorKind::kInternal:
      break;
  }
  return kInternal;
}

// By these words clients tell it from a proxy's reset, which has the same code.
CallStatus internal(const std::exception& error) {
  return {kInternal, presentable(std::string("internal error: ") + error.what())};
}

}  // namespace

std::string_view to_string(StatusCode code) {
  switch (code) {
    case kOk:
      return "OK";
    case kCancelled:
      return "CANCELLED";
    case kInvalidArgument:
      return "INVALID_ARGUMENT";
    case kNotFound:
      return "NOT_FOUND";
    case kPermissionDenied:
      return "PERMISSION_DENIED";
    case kResourceExhausted:
      return "RESOURCE_EXHAUSTED";
    case kFailedPrecondition:
      return "FAILED_PRECONDITION";
    case kAborted:
      return "ABORTED";
    case kOutOfRange:
      return "OUT_OF_RANGE";
    case kUnimplemented:
      return "UNIMPLEMENTED";
    case kUnavailable:
      return "UNAVAILABLE";
    case kDataLoss:
      return "DATA_LOSS";
    case kUnauthenticated:
      return "UNAUTHENTICATED";
    case kInternal:
      break;
  }
  return "INTERNAL";
}

bool CallStatus::is_failure() const {
  return std::ranges::count(kFailureCodes, code) > 0 && !message.starts_with(kStoppedBy);
}

CallStatus status_of(const std::exception_ptr& failure) {
  if (!failure) return {};
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) return internal(error);
    return {code_of(error.kind()), presentable(error.what())};
  } catch (const std::bad_alloc&) {
    return {kResourceExhausted, "the server ran out of memory; lower its --memory"};
  } catch (const std::exception& error) {
    return internal(error);
  }
}

}  // namespace sparsefeed::server
