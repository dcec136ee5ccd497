// What an export is asked to do.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/sources.h"
#include "offline/inputs.h"
#include "positions/source_filters.h"

namespace sparsefeed::offline {

enum class SplitBy : uint8_t { kAuto, kBlock, kGame };

std::string_view to_string(SplitBy split_by);

struct ExportJob {
  static constexpr int64_t kMostPositions = int64_t{1} << 50;

  struct SourceSpec {
    stream::Source named;
    formats::Interpretation interpretation;
    std::vector<FileLocation> files;  // once `find_files` has run
    positions::SourceRules rules;
    size_t number = 0;  // in the job, where sources with a weight of 0 count too
  };

  // The keys that `read` looks for.
  static config::Names keys();
  static ExportJob read(const config::Table& table);

  // Expands the sources' patterns. Relative ones start at `base`.
  void find_files(const std::filesystem::path& base, const Session& session);

  bool is_mix() const { return sources.size() > 1; }
  formats::Needs needs(size_t source) const;

  // Without a filter, marks for "no score" are left out where the target or `keep` needs a real
  // score.
  filter::Settings rules(size_t source) const;
  // Whether such marks are written as no score at all, where the target can do without one.
  bool omits_marks() const;

  // Makes explicit what release 1 did, for a run that began with it.
  void take_release_1_defaults();

  std::vector<SourceSpec> sources;
  const formats::Format* target = nullptr;
  std::optional<filter::Settings> filter;
  filter::OwnRules own;
  std::optional<config::Split> split;
  std::optional<std::string> part;  // the only one to write
  SplitBy split_by = SplitBy::kAuto;
  std::optional<uint64_t> positions;
  uint64_t seed = 0;
  bool shuffle = false;
  uint64_t shuffle_memory = uint64_t{128} << 20;
  bool stop_at_damage = true;
  bool release_1_defaults = false;
  chess::Convention convention = chess::Convention::kNnue2026;  // of a job's filters
};

// Throws an Error that lists the formats that can be written.
const formats::Format& writable_format(std::string_view name);

// The format that the output's extension names. Throws unless that leaves no doubt.
const formats::Format& format_for(const std::filesystem::path& output);

}  // namespace sparsefeed::offline
