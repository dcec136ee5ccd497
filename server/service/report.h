// What the server is doing at one moment. `sparsefeed status`, the metrics and the page are
// all made from a Report.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stream/engine.h"

namespace sparsefeed::server {

struct StreamLabel {
  uint64_t number = 0;
  std::string name;  // a user's calls with one name are one stream
  std::string user;
  std::string job;
  std::string peer;
  std::string data;
  std::string unit;  // "positions", "tiles" or "clusters"
  stream::Batching batching;
  uint64_t first_window = 0;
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
  double cpu = 0;  // workers kept busy
};

// What sets a stream's pace.
enum class Slowest : uint8_t { kTrainer, kServer, kNetwork, kClient };

constexpr std::string_view to_string(Slowest slowest) {
  constexpr std::array kNames = {"trainer", "server", "network", "client"};
  return kNames[static_cast<size_t>(slowest)];
}

struct StreamReport {
  bool trainer_waits() const { return slowest != Slowest::kTrainer; }

  StreamLabel label;
  bool is_opening = false;
  std::optional<Progress> progress;  // while opening takes long
  bool is_idle = false;
  bool ended = false;
  Traffic traffic;
  double worker_seconds = 0;
  double waited_seconds = 0;  // by the trainer, as far as its client has said
  Pace recent;
  std::optional<double> wait_share;
  Slowest slowest = Slowest::kTrainer;
  uint64_t reserved_bytes = 0;

  // Only for the page.
  std::vector<Pace> history;
  std::shared_ptr<const stream::Survey> survey;
};

struct UserReport {
  std::string name;
  double cpu = 0;
  uint64_t reserved_bytes = 0;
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
  std::vector<UserReport> users;
  std::vector<DamagedFile> damaged_files;
  std::map<std::string, uint64_t> failed_calls;  // by gRPC's name for the status
};

}  // namespace sparsefeed::server
