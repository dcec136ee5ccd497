// What `sparsefeed cache` does to the disk cache. Daemons may be using it meanwhile.
#pragma once

#include <span>
#include <string>

#include "formats/interpretation.h"
#include "offline/inputs.h"
#include "storage/disk_cache.h"

namespace sparsefeed::offline {

void list_cache(DiskCache& cache, Terminal& terminal);

// Fetches, unpacks and indexes the files as a stream would. None of them is evicted for another.
void fill_cache(DiskCache& cache, std::span<const std::string> patterns,
                const formats::Interpretation& interpretation, const Session& session);

// Leaves what a running stream reads.
void clear_cache(DiskCache& cache, Terminal& terminal);

}  // namespace sparsefeed::offline
