// What the server is doing at one moment. `sparsefeed status`, the metrics and the page all show
// it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "stream/engine.h"

namespace sparsefeed::server {

struct StreamLabel {
  uint64_t number = 0;
  std::string peer;
  std::string data;
  stream::Batching batching;
  // It comes as many short calls, from a client that deals its stream to replicas.
  bool dealt = false;
};

// Since a stream, or the server, started.
struct Traffic {
  uint64_t batches = 0;
  uint64_t items = 0;
  uint64_t bytes = 0;
  double starved_seconds = 0;  // the client could take more, and the server had nothing ready
};

struct Pace {
  double seconds_ago = 0;
  double items_per_second = 0;
  double starved_share = 0;
};

struct StreamReport {
  StreamLabel label;
  std::string unit;  // "positions", "tiles" or "clusters"; empty while it opens
  bool ended = false;
  Traffic traffic;
  Pace recent;
  bool trainer_waits = false;

  // Only for the page.
  std::vector<Pace> history;
  std::shared_ptr<const stream::Survey> survey;
};

struct DamagedFile {
  std::string name;
  uint64_t places = 0;
  std::string message;  // about the first
};

struct Report {
  stream::Engine::Options options;
  stream::Engine::Status engine;
  double uptime_seconds = 0;
  double worker_load = 0;
  Traffic traffic;
  std::vector<StreamReport> streams;
  std::vector<DamagedFile> damaged_files;
  std::map<std::string, uint64_t> failed_calls;  // by gRPC's name for the status
};

}  // namespace sparsefeed::server
