#include "formats/block.h"

namespace sparsefeed::formats {

const Interpretation kAsStored;

void add_to(Tally& sum, const Tally& more) {
  for (const auto& [name, count] : more) sum[name] += count;
}

}  // namespace sparsefeed::formats
