#pragma once

#include <optional>
#include <string>

#include "server/service/daemon.h"
#include "server/service/wire/status.h"

namespace sparsefeed::server {

// Who has made a call, and to which server.
struct CallContext {
  // Why the caller may not act in that role as of now, if it may not.
  std::optional<CallStatus> refusal(Role role) const;

  // Logs and counts the status that the call ends with, if that is a failure.
  void note_ending(const CallStatus& status) const;

  Daemon& daemon;
  uint64_t number;  // as in the log and the status
  std::string peer;
  Credentials credentials;
};

CallStatus status_of(const Refusal& refusal);

}  // namespace sparsefeed::server
