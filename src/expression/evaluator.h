#pragma once

#include <optional>
#include <span>

#include "base/cpu.h"
#include "chess/record.h"
#include "expression/expression.h"

namespace sparsefeed::expression {

// With their labels as they are delivered.
struct Entries {
  Entries part(size_t first, size_t size) const {
    const auto cut = [&](auto all) { return all.empty() ? all : all.subspan(first, size); };
    return {cut(records), cut(placeholder_zeros), cut(sources), cut(checks)};
  }

  std::span<const chess::Record> records;
  // These have a number for each record, or are empty for all 0.
  std::span<const uint8_t> placeholder_zeros;
  std::span<const uint8_t> sources;
  // `in_check` for each record, or empty to have it worked out.
  std::span<const uint8_t> checks;
};

// Works out an expression for many entries. Thread-safe.
class Evaluator {
 public:
  // Calls should bring a multiple of this many.
  static constexpr size_t kEntriesPerStep = 64;

  // `expression` must outlive it. This takes a lock, and `run` does not.
  explicit Evaluator(const Expression& expression, CpuLevel level = cpu_level());

  // Gives a Word for each entry, and if asked the number of the term that decided it. Throws an
  // Error that shows the place and the position where Python would raise.
  void run(const Entries& entries, std::span<Word> results,
           std::span<uint16_t> last_terms = {}) const;

  struct alignas(64) Register : std::array<Word, kEntriesPerStep> {};

  // The slot of a kRequire, and the entry that fails it.
  struct Failure {
    size_t slot;
    size_t entry;
  };

  // Runs the steps for at most kEntriesPerStep entries, with a register for each step.
  using Kernel = std::optional<Failure> (*)(const Program&, const Entries&, Register*);

 private:
  const Expression* expression_;
  Kernel kernel_;
};

// For messages: "the position FEN, move e2e4, score 35", without what the record lacks.
std::string describe(const chess::Record& record);

}  // namespace sparsefeed::expression
