#include "server/transport/grpc/reactor.h"

#include <array>

#include "server/base/log.h"
#include "server/base/text.h"

namespace sparsefeed::server {
namespace {

grpc::StatusCode code_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidArgument:
      return grpc::INVALID_ARGUMENT;
    case ErrorKind::kNotFound:
      return grpc::NOT_FOUND;
    case ErrorKind::kForbidden:
      return grpc::PERMISSION_DENIED;
    case ErrorKind::kMismatch:
      return grpc::FAILED_PRECONDITION;
    case ErrorKind::kDamaged:
      return grpc::DATA_LOSS;
    case ErrorKind::kLimit:
      return grpc::RESOURCE_EXHAUSTED;
    case ErrorKind::kIo:
      return grpc::ABORTED;
    case ErrorKind::kUnavailable:
      return grpc::UNAVAILABLE;
    case ErrorKind::kForgotten:
      return grpc::OUT_OF_RANGE;
    case ErrorKind::kInternal:
      break;
  }
  return grpc::INTERNAL;
}

const char* name_of(grpc::StatusCode code) {
  constexpr std::array kNames = {"OK",
                                 "CANCELLED",
                                 "UNKNOWN",
                                 "INVALID_ARGUMENT",
                                 "DEADLINE_EXCEEDED",
                                 "NOT_FOUND",
                                 "ALREADY_EXISTS",
                                 "PERMISSION_DENIED",
                                 "RESOURCE_EXHAUSTED",
                                 "FAILED_PRECONDITION",
                                 "ABORTED",
                                 "OUT_OF_RANGE",
                                 "UNIMPLEMENTED",
                                 "INTERNAL",
                                 "UNAVAILABLE",
                                 "DATA_LOSS",
                                 "UNAUTHENTICATED"};
  return kNames.at(code);
}

grpc::Status to_status(const Refusal& refusal) {
  return {refusal.forbidden ? grpc::PERMISSION_DENIED : grpc::UNAUTHENTICATED, refusal.reason};
}

}  // namespace

std::optional<grpc::Status> Visit::refusal(Role role) const {
  const std::optional<Refusal> refused = daemon.current()->access.check(credentials, role);
  if (!refused) return std::nullopt;
  return to_status(*refused);
}

OpenCalls::Entry Visit::watch(std::function<void(const grpc::Status&)> end) const {
  return {daemon.open_calls(), credentials,
          [call = context, end = std::move(end)](const Refusal& refusal) mutable {
            end ? std::exchange(end, nullptr)(to_status(refusal)) : call->TryCancel();
          }};
}

bool Visit::note_failure(const grpc::Status& status) const {
  const grpc::StatusCode code = status.error_code();
  if (code == grpc::OK || code == grpc::CANCELLED || code == grpc::UNAVAILABLE) return false;
  const std::string message = status.error_message();
  daemon.monitor().note_failure(name_of(code));
  // Strangers have a message of their own, so that a flood of them hides nothing else.
  if (code == grpc::UNAUTHENTICATED) {
    log::warn("refused {}: {}", peer, message);
  } else {
    log::warn("call {} for {} failed: {}", number, peer, message);
  }
  // An error about damage starts with the file's name, or with a whole source's in quotes.
  if (code == grpc::DATA_LOSS && !message.starts_with('\''))
    daemon.monitor().note_damage(message.substr(0, message.find(": ")), UINT64_MAX, message);
  return true;
}

grpc::Status status_of(const std::exception_ptr& failure) {
  if (!failure) return grpc::Status::OK;
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return {code_of(error.kind()), presentable(error.what())};
  } catch (const std::bad_alloc&) {
    return {grpc::RESOURCE_EXHAUSTED, "the server ran out of memory; lower its --memory"};
  } catch (const std::exception& error) {
    return {grpc::INTERNAL, presentable(error.what())};
  }
}

grpc::ByteBuffer to_buffer(const Frame& frame) {
  using Owner = std::shared_ptr<const void>;
  std::vector<grpc::Slice> slices = {grpc::Slice(frame.head)};
  for (const std::span<const uint8_t> bytes : frame.rest) {
    slices.emplace_back(
        const_cast<uint8_t*>(bytes.data()), bytes.size(),
        [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(frame.owner));
  }
  return {slices.data(), slices.size()};
}

std::string take_request(grpc::ByteBuffer& buffer, size_t limit) {
  if (buffer.Length() > limit) {
    fail(ErrorKind::kLimit, "the request has {} bytes; the limit for this call is {}",
         buffer.Length(), limit);
  }
  std::vector<grpc::Slice> slices;
  std::string bytes;
  if (buffer.Dump(&slices).ok()) {
    for (const grpc::Slice& slice : slices) bytes.append(slice.begin(), slice.end());
  }
  buffer.Clear();
  return bytes;
}

}  // namespace sparsefeed::server
