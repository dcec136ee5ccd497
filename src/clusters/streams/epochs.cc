#include "clusters/streams/epochs.h"

#include <algorithm>

#include "base/error.h"
#include "base/random.h"

namespace sparsefeed::stream {

void EpochSettings::validate() const {
  stream::validate(sources, cyclic && shuffle);
  for (const stream::Source& source : sources) {
    if (source.weight > 0) continue;
    fail(ErrorKind::kInvalidArgument,
         "the weight of {} is 0, which only positions take; leave it out", name_of(source));
  }
}

Identity EpochSettings::identity(const std::string& kind) const {
  return {.settings = {{"kind", kind},
                       {"seed", std::to_string(seed)},
                       {"cyclic", cyclic ? "true" : "false"},
                       {"shuffle", shuffle ? "true" : "false"}}};
}

uint64_t EpochSettings::file_at(size_t source, uint64_t epoch, uint64_t count,
                                uint64_t place) const {
  return shuffle ? Permutation(count, make_key(kEpochKey, seed, source, epoch))[place] : place;
}

SourceMix::SourceMix(std::span<const Source> sources) {
  const double heaviest = std::ranges::max_element(sources, {}, &Source::weight)->weight;
  for (const Source& source : sources) {
    const auto weight = static_cast<uint64_t>(source.weight / heaviest * 0x1p32);
    total_ += weights_.emplace_back(std::max<uint64_t>(1, weight));
  }
}

// Each source takes its share of the items that the ones before it left. The last takes them all.
SourceMix::Turn SourceMix::operator[](uint64_t item) const {
  uint64_t rest = total_;
  for (size_t source = 0;; ++source) {
    const __uint128_t weight = weights_[source];
    const auto taken = static_cast<uint64_t>(item * weight / rest);
    if ((item * weight + weight) / rest > taken) return {source, taken};
    item -= taken;
    rest -= weights_[source];
  }
}

uint64_t SourceMix::items_for(size_t source, uint64_t turns) const {
  const __uint128_t items = static_cast<__uint128_t>(turns) * total_ / weights_[source];
  return static_cast<uint64_t>(std::min<__uint128_t>(items, UINT64_MAX));
}

}  // namespace sparsefeed::stream
