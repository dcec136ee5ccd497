// The offline commands, which work on files and need no server. Each throws an Error when it fails.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/interpretation.h"
#include "server/settings/settings.h"

namespace sparsefeed::server {

// What inspect, validate and export have in common.
struct ReadingOptions {
  std::vector<std::string> files;
  formats::Interpretation interpretation;
  Settings::Flags cache;
  int workers = 0;  // 0 for one on each usable CPU
};

// What inspect, dump and export have in common.
struct SelectionOptions {
  std::vector<std::string> filter;  // "default", or NAME=VALUE
  std::optional<std::string> keep;
  std::string convention = "nnue-2026";
  int64_t seed = 0;
  std::string on_damage = "error";
};

struct DumpOptions : SelectionOptions {
  std::filesystem::path file;
  formats::Interpretation interpretation;
  Settings::Flags cache;
  bool origins = false;
};

void dump(const DumpOptions& options);

struct InspectOptions : ReadingOptions, SelectionOptions {
  bool json = false;
};

void inspect(const InspectOptions& options);

// Returns whether all is well.
bool validate(const ReadingOptions& options);

// With an output it converts the files, and without one it runs the one file as a job.
struct ExportOptions : ReadingOptions, SelectionOptions {
  std::filesystem::path output;
  std::string to;
  std::optional<int64_t> positions;
  bool shuffle = false;
  bool force = false;
  bool pick_up = false;
};

void export_positions(const ExportOptions& options);

struct SampleOptions {
  std::filesystem::path folder;
  uint64_t seed = 0;
  uint32_t games = 4000;
  uint32_t files = 2;
  uint32_t tiles = 4;
  uint32_t tile_points = 50'000;
  bool force = false;
};

void sample(const SampleOptions& options);

}  // namespace sparsefeed::server
