#include "stream/source.h"

#include <cmath>

#include "base/error.h"

namespace sparsefeed::stream {
namespace {

constexpr size_t kMaxSources = 64;
constexpr double kLargestWeight = 1e15;

}  // namespace

void validate(std::span<const Source> sources, bool can_mix) {
  if (sources.empty()) fail(ErrorKind::kInvalidArgument, "no files were named");
  if (sources.size() > kMaxSources) {
    fail(ErrorKind::kLimit, "there are {} weighted sources; the limit is {}", sources.size(),
         kMaxSources);
  }
  if (sources.size() > 1 && !can_mix) {
    fail(ErrorKind::kInvalidArgument,
         "weights need a cyclic, shuffled stream; to read each file once or in order, give a list");
  }
  for (const Source& source : sources) {
    if (std::isnan(source.weight) || source.weight < 1 / kLargestWeight ||
        source.weight > kLargestWeight) {
      fail(ErrorKind::kInvalidArgument, "the weight of {} is {}; it must be from {} to {}",
           name_of(source), source.weight, 1 / kLargestWeight, kLargestWeight);
    }
  }
}

std::string name_of(const Source& source) {
  if (source.patterns.empty()) return "an empty list";
  const size_t more = source.patterns.size() - 1;
  return quote(source.patterns.front()) + (more == 0 ? "" : fmt::format(" and {} more", more));
}

}  // namespace sparsefeed::stream
