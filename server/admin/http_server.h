#pragma once

#include <memory>
#include <string>

#include "server/service/daemon.h"

namespace sparsefeed::server {

// The HTTP side of the daemon, on one thread of its own. It must go before the engine stops.
class HttpServer {
 public:
  // Starts listening on `http_listen`, or throws.
  explicit HttpServer(Daemon& daemon);
  ~HttpServer();

  // With the real port in place of 0.
  std::string url() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::server
