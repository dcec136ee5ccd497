// What the HTTP port answers, apart from the network.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "server/service/daemon.h"

namespace sparsefeed::server {

struct HttpRequest {
  std::string method;
  std::string target;
  std::string host;
  std::string peer;
  Credentials credentials;
  bool encrypted = false;
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
  std::vector<std::pair<std::string, std::string>> headers;
};

// May wait for the engine's control queue, which must be running.
HttpResponse respond(const HttpRequest& request, Daemon& daemon);

// Prometheus's text format.
std::string metrics_text(const Report& report, const Daemon& daemon);

// The JSON that the status page shows.
std::string page_data(const Report& report, const Daemon& daemon);

}  // namespace sparsefeed::server
