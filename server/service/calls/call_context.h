#pragma once

#include <optional>
#include <string>

#include "server/base/log.h"
#include "server/service/daemon.h"
#include "server/service/wire/status.h"

namespace sparsefeed::server {

// Who has made a call, and to which server.
struct CallContext {
  // Why the caller may not act in that role as of now, if it may not.
  std::optional<CallStatus> refusal(Role role) const;

  log::Subject subject(uint64_t stream = 0) const { return {stream, user, job}; }

  // Logs and counts the status that the call ends with, if that is a failure.
  void note_ending(const CallStatus& status, uint64_t stream = 0) const;

  Daemon& daemon;
  uint64_t number;  // as in the log and the status
  std::string peer;
  Credentials credentials;
  std::string user;
  // The client chooses these two, or leaves them empty.
  std::string job;
  std::string stream_name;
};

CallStatus status_of(const Refusal& refusal);

}  // namespace sparsefeed::server
