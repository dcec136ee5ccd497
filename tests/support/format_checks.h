// What must hold of a reader whatever the bytes. The unit tests and the fuzzers share it.
#pragma once

#include <string>

#include "support/games.h"

namespace sparsefeed::test {

// Random games as a file of that format, PGN included.
Bytes sample_file(const formats::Format& format, uint64_t seed, size_t games);

// With an engine's evaluations, and everything else that may stand between moves.
std::string to_pgn(std::span<const chess::Entry> entries);

// The first promise that reading these bytes breaks, or nothing: that the entries are positions,
// that they depend neither on the blocks nor on the CPU, and that a writer reports all it loses.
std::string broken_promise(const formats::Format& format, const Bytes& bytes);

}  // namespace sparsefeed::test
