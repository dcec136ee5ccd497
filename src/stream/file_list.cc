#include "stream/file_list.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/random.h"
#include "stream/purposes.h"
#include "stream/saved_files.h"

namespace sparsefeed::stream {
namespace {

constexpr size_t kMaxSources = 64;
constexpr double kLargestWeight = 1e15;

// A client that deals a stream to replicas opens it anew for every window, so ids are remembered.
uint64_t remembered_id(const std::filesystem::path& path, const DiskFile& file) {
  static std::mutex mutex;
  static std::map<std::string, std::pair<DiskFile::Stamp, uint64_t>> known;
  std::unique_lock lock(mutex);
  const auto found = known.find(path.native());
  if (found != known.end() && found->second.first == file.stamp()) return found->second.second;
  lock.unlock();

  const uint64_t id = file_id(file);
  // File times are coarse: a file written just now could change again and keep its stamp.
  const auto age = std::chrono::system_clock::now().time_since_epoch() -
                   std::chrono::nanoseconds(file.stamp().modified_ns);
  if (age > std::chrono::seconds(3)) {
    lock.lock();
    if (known.size() >= 2 * Roots::kMaxFiles) known.clear();
    known[path.native()] = {file.stamp(), id};
  }
  return id;
}

std::vector<ListedFile> identify(const Roots& roots, const Source& source) {
  std::vector<ListedFile> files;
  roots.expand(source.patterns, [&](FileLocation location, size_t pattern) {
    files.push_back({.location = std::move(location), .pattern = pattern});
  });
  for (ListedFile& listed : files) {
    const DiskFile file(listed.location);
    listed.stamp = file.stamp();
    listed.id = remembered_id(listed.location.path, file);
  }
  return files;
}

// This process, and then each file's time of change. Another server's times mean nothing here.
std::vector<uint64_t> witness_of(const FileList& list, std::span<const uint64_t> earlier) {
  static const uint64_t this_server = fresh_seed();
  std::vector<uint64_t> witness = {this_server};
  for (const auto& files : list.sources) {
    for (const auto& [location, stamp, id, pattern] : files) {
      const size_t place = witness.size();
      witness.push_back(make_key(stamp.modified_ns));
      if (place < earlier.size() && earlier[0] == this_server && earlier[place] != witness[place]) {
        fail_changed(location.name);
      }
    }
  }
  return witness;
}

// Naming a file twice is a way to weight it, but with a glob it is more likely a slip.
void warn_of_overlap(const Source& source, const std::vector<ListedFile>& files,
                     std::vector<std::string>& warnings) {
  if (source.patterns.size() == 1 || source.patterns.size() == files.size()) return;
  std::set<std::string> seen;
  for (const ListedFile& file : files) {
    if (seen.insert(file.location.path).second) continue;
    warnings.push_back(file.location.name +
                       ": several patterns match it, so it is read more than once");
    return;
  }
}

std::string key_of(const FileList& list) {
  std::string text;
  for (const auto& [name, value] : list.identity.settings) {
    if (name != "epoch") text += fmt::format("\n{}={}", name, value);
  }
  for (const auto& files : list.sources) {
    text += "\nsource";
    for (const auto& [location, stamp, id, pattern] : files) {
      text +=
          fmt::format("\n{} {} {} {}", location.path.string(), stamp.inode, stamp.modified_ns, id);
    }
  }
  return digest(text);
}

}  // namespace

std::string digest(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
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

Part Part::named(const std::string& name, std::span<const double> split) {
  constexpr std::array<std::string_view, 3> kNames = {"train", "val", "test"};
  const auto place = static_cast<size_t>(std::ranges::find(kNames, name) - kNames.begin());
  if (place == kNames.size()) {
    fail(ErrorKind::kInvalidArgument, "part is {}; use train, val or test", quote(name));
  }
  const auto sum_of_first = [&](size_t count) {
    return std::accumulate(split.begin(), split.begin() + static_cast<ptrdiff_t>(count), 0.0);
  };
  const double total = sum_of_first(split.size());
  if (split.size() != kNames.size() || std::ranges::min(split) < 0 || !std::isnormal(total)) {
    fail(ErrorKind::kInvalidArgument,
         "split must be three sizes, for train, val and test: none negative and not all 0");
  }
  const auto boundary = [&](size_t count) {
    return static_cast<uint64_t>(sum_of_first(count) / total * 0x1p32);
  };
  return {name, boundary(place), boundary(place + 1)};
}

bool Part::contains(uint64_t file_key, uint64_t piece) const {
  const uint64_t hash = make_key(kPartKey, file_key, piece) >> 32;
  return begin <= hash && hash < end;
}

FileList::FileList(const Roots& roots, Request request) : identity(std::move(request.identity)) {
  if (request.sources.size() > 1) {
    std::string& weights = identity.settings["weights"];
    for (const Source& source : request.sources) {
      weights += fmt::format("{}{}", weights.empty() ? "" : " ", source.weight);
    }
  }
  if (const auto& part = request.part) {
    identity.settings["part"] = fmt::format("{} ({} to {})", part->name, part->begin, part->end);
  }
  request.resumption.describe(identity);
  const std::optional<Identity>& resume = request.resumption.saved;
  if (resume) {
    identity.require_settings_of(*resume);
    if (resume->files.size() != request.sources.size()) {
      fail(ErrorKind::kMismatch, "cannot resume: the state lists files for {} sources, not {}",
           resume->files.size(), request.sources.size());
    }
  }

  size_t total = 0;
  for (const Source& source : request.sources) {
    std::vector<ListedFile> files = identify(roots, source);
    warn_of_overlap(source, files, warnings);
    total += files.size();
    if (total > Roots::kMaxFiles) {
      fail(ErrorKind::kLimit, "the sources name more than {} files", Roots::kMaxFiles);
    }
    if (resume) {
      files = take_saved_files(files, resume->files[sources.size()], source, warnings);
    } else if (request.sort_by_id) {
      std::ranges::stable_sort(files, {}, &ListedFile::id);
    }
    std::vector<Identity::File>& listed = identity.files.emplace_back();
    for (const ListedFile& file : files) listed.push_back({file.id, file.location.name});
    sources.push_back(std::move(files));
  }
  identity.witness =
      witness_of(*this, resume ? std::span(resume->witness) : std::span<const uint64_t>());
  key = key_of(*this);
}

}  // namespace sparsefeed::stream
