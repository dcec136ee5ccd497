#include "formats/block.h"

namespace sparsefeed::formats {

const Interpretation kAsStored;

std::string_view without_example(std::string_view name) {
  return name.substr(0, name.find(kSuchAs));
}

void add_to(Tally& sum, const Tally& more) {
  for (const auto& [name, count] : more) {
    const std::string_view kind = without_example(name);
    const auto like = sum.lower_bound(std::string(kind));
    (like != sum.end() && without_example(like->first) == kind ? like->second : sum[name]) += count;
  }
}

}  // namespace sparsefeed::formats
