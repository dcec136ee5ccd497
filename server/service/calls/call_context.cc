#include "server/service/calls/call_context.h"

namespace sparsefeed::server {

std::optional<CallStatus> CallContext::refusal(Role role) const {
  const std::optional<Refusal> refused = daemon.current()->access.check(credentials, role);
  if (!refused) return std::nullopt;
  return status_of(*refused);
}

void CallContext::note_ending(const CallStatus& status, uint64_t stream) const {
  if (!status.is_failure()) return;
  const auto& [code, message] = status;
  daemon.monitor().note_failure(code);
  // The log limits each kind of message by itself, so a flood of strangers hides no other failure.
  if (code == StatusCode::kUnauthenticated) {
    log::warn(subject(stream), "refused {}: {}", peer, message);
  } else {
    log::warn(subject(stream), "call {} for {} failed: {}", number, peer, message);
  }
  // An error about damage starts with the file's name, or with a whole source's in quotes.
  if (code == StatusCode::kDataLoss && !message.starts_with('\''))
    daemon.monitor().note_damage(message.substr(0, message.find(": ")), std::nullopt, message);
}

CallStatus status_of(const Refusal& refusal) {
  return {refusal.forbidden ? StatusCode::kPermissionDenied : StatusCode::kUnauthenticated,
          refusal.reason};
}

}  // namespace sparsefeed::server
