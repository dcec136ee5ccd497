#pragma once

#include <memory>
#include <string>

#include "server/service/daemon.h"

namespace sparsefeed::server {

// The daemon's HTTP port, on one thread of its own. Destroy it before the engine stops.
class HttpServer {
 public:
  // Starts listening on `http_listen`, or throws. Past `most_connections`, the oldest is closed.
  HttpServer(Daemon& daemon, size_t most_connections);
  ~HttpServer();

  // With the real port in place of 0.
  std::string url() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::server
