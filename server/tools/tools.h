// The offline commands, which work on files and need no server. Each throws an Error when it fails.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "formats/interpretation.h"

namespace sparsefeed::server {

struct DumpOptions {
  std::filesystem::path file;
  std::string on_damage = "error";
  formats::Interpretation interpretation;
};

void dump(const DumpOptions& options);

struct SampleOptions {
  std::filesystem::path folder;
  uint64_t seed = 0;
  uint32_t games = 4000;
  uint32_t files = 2;
  uint32_t tiles = 4;
  uint32_t tile_points = 50'000;
};

void sample(const SampleOptions& options);

}  // namespace sparsefeed::server
