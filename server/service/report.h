// What the server is doing at one moment. `sparsefeed status`, the metrics and the page are
// all made from a Report.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stream/engine.h"

namespace sparsefeed::server {

struct StreamLabel {
  uint64_t number = 0;
  std::string peer;
  std::string data;
  std::string unit;  // "positions", "tiles" or "clusters"
  stream::Batching batching;
  // The client spreads the stream over replicas, and takes this server's share in many short calls.
  bool is_replica_share = false;
  std::vector<std::string> expressions;  // its keep and its columns, a line each
};

// What was delivered since a stream, or the server, started.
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
  bool is_opening = false;
  std::optional<Progress> progress;  // while opening takes long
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
  std::string message;  // about the first place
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
