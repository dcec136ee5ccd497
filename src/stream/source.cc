#include "stream/source.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/url_text.h"

namespace sparsefeed::stream {
namespace {

constexpr double kLargestWeight = 1e15;

}  // namespace

void validate(const Source& source) {
  const bool is_usable = source.weight >= 1 / kLargestWeight && source.weight <= kLargestWeight;
  if (!is_usable && source.weight != 0) {
    fail(ErrorKind::kInvalidArgument, "the weight of {} is {}; it must be from {} to {}, or 0",
         name_of(source), source.weight, 1 / kLargestWeight, kLargestWeight);
  }
  if (!source.last.empty() && source.last.size() != source.patterns.size())
    fail(ErrorKind::kInvalidArgument, "{}: last must have a number for each pattern",
         name_of(source));
}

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
  for (const Source& source : sources) validate(source);
  if (std::ranges::max(sources, {}, &Source::weight).weight == 0)
    fail(ErrorKind::kInvalidArgument, "every weight is 0; at least one must be above that");
}

void keep_last(std::vector<FileLocation>& files, uint64_t count,
               const std::function<bool(const FileLocation&)>& is_wanted) {
  if (count == 0 || count >= files.size()) return;
  const auto is_later = [](const char* a, const char* b) { return ::strverscmp(a, b) > 0; };
  std::vector<const char*> names;
  names.reserve(files.size());
  for (const FileLocation& file : files) names.push_back(file.name.c_str());
  const auto nth = names.begin() + static_cast<ptrdiff_t>(count - 1);
  std::ranges::nth_element(names, nth, is_later);
  std::erase_if(files, [&, earliest = std::string(*nth)](const FileLocation& file) {
    return is_later(earliest.c_str(), file.name.c_str()) && !(is_wanted && is_wanted(file));
  });
}

std::string name_of(const Source& source) {
  if (source.patterns.empty()) return "an empty list";
  const size_t more = source.patterns.size() - 1;
  return quote(without_url_secrets(source.patterns.front())) +
         (more == 0 ? "" : fmt::format(" and {} more", more));
}

}  // namespace sparsefeed::stream
