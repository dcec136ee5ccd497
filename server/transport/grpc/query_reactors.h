// The calls that need no engine.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "server/service/methods/queries.h"
#include "server/transport/grpc/reactor.h"

namespace sparsefeed::server {

// It reads nothing, so a stranger's request is never taken in.
grpc::ServerGenericBidiReactor* refuse_call(const Visit& visit, const grpc::Status& status);

// If `repeated`, it answers each message that the client sends.
grpc::ServerGenericBidiReactor* start_query(Visit visit, Query query, bool repeated);

// The calls that wait for the server's health to change. Thread-safe.
class HealthWatches {
 public:
  grpc::ServerGenericBidiReactor* start(const Visit& visit);
  void end_all();

 private:
  class Reactor;

  std::mutex mutex_;  // guards `watches_`
  std::vector<std::weak_ptr<Reactor>> watches_;
};

}  // namespace sparsefeed::server
