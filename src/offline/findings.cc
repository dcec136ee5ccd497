#include "offline/findings.h"

#include <algorithm>

namespace sparsefeed::offline {
namespace {

constexpr size_t kMostFaultsKept = 100;

}  // namespace

void Findings::add(const formats::BlockContents& contents, bool stop_at_damage,
                   Terminal& terminal) {
  Findings found{contents.filtered.entries, contents.faults, {}, contents.notes};
  for (const Damage& damage : contents.damage) {
    if (stop_at_damage) {
      fail(ErrorKind::kDamaged,
           "{}\n`sparsefeed validate` lists all damage. To skip it, give --on-damage warn, or "
           "on_damage = \"warn\" in a job.",
           damage.message());
    }
    terminal.warn(found.first_faults.emplace_back(damage.message()));
  }
  add(found);
}

void Findings::add(const Findings& other) {
  entries += other.entries;
  faults += other.faults;
  for (const std::string& fault : other.first_faults) {
    if (first_faults.size() < kMostFaultsKept) first_faults.push_back(fault);
  }
  formats::add_to(notes, other.notes);
  fruitful_files.insert(other.fruitful_files.begin(), other.fruitful_files.end());
  barren_files.insert(other.barren_files.begin(), other.barren_files.end());
}

void Findings::add_yield(const PositionFile& file, const ScannedBlock& block) {
  const formats::BlockContents& contents = block.contents;
  // A later block in which nothing starts says nothing about its file.
  const bool tells = block.stop.block == 0 || contents.filtered.entries > 0 ||
                     contents.faults > 0 || !contents.notes.empty();
  if (!contents.filtered.records.empty() || contents.filtered.in_other_parts > 0) {
    fruitful_files.insert(file.id);
  } else if (tells) {
    barren_files.insert(file.id);
  }
}

}  // namespace sparsefeed::offline
