// Writing an export's parts, in steps between which it can be cut off.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "offline/export/mixer.h"
#include "offline/export/shuffler.h"
#include "offline/findings.h"

namespace sparsefeed::offline {

struct PartState {
  Mixer::State mixer;
  Shuffler::State shuffler;
  uint64_t positions = 0;  // in the file
  uint64_t bytes = 0;
  formats::Tally losses;
  bool finished = false;
};

// All that an export needs, beside its plan and its files, to go on.
struct ExportState {
  std::vector<PartState> parts;
  Findings findings;
  std::vector<std::string> warnings;
};

struct Destination {
  std::vector<FileLocation> files;  // one for each part
  std::filesystem::path spool;
  double checkpoint_seconds = 10;
  // Called with the files synced and at rest. Null if the export cannot be continued.
  std::function<void(const ExportState&)> checkpoint;
};

// Reads the first batch of each part and writes nothing, to throw now what would be thrown there.
void rehearse_parts(Plan& plan, const Session& session);

// The bytes depend on the plan alone: not on the workers, nor on where it was cut off.
void write_parts(Plan& plan, const Destination& destination, ExportState& state,
                 const Session& session);

}  // namespace sparsefeed::offline
