#include "stream/saved_files.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"

namespace sparsefeed::stream {
namespace {

// An id is made of all of a file up to this size.
constexpr uint64_t kWhollyIdentifiedBytes = 2 * kIdentifyingBytes;

using Clue = std::string_view (*)(std::string_view name);

// Files may move, so ever less of a name has to agree. A state may have only the ends of names.
constexpr std::array<Clue, 4> kClues = {
    [](std::string_view name) { return name; },
    [](std::string_view name) { return name.substr(name.rfind('/') + 1); },
    [](std::string_view name) { return name.substr(std::max<size_t>(name.size(), 16) - 16); },
    [](std::string_view) { return std::string_view(); }};

// Saved and found files that have one id, and agree in a clue.
struct Group {
  std::vector<size_t> saved;
  std::vector<const ListedFile*> found;

  bool has_twins() const {
    return std::ranges::any_of(found, [&](const ListedFile* file) {
      return file->location.path != found.front()->location.path;
    });
  }
};

}  // namespace

std::vector<ListedFile> take_saved_files(std::span<const ListedFile> found,
                                         std::span<const Identity::File> saved,
                                         const Source& source, std::string_view advice,
                                         std::vector<std::string>& warnings) {
  std::vector<const ListedFile*> matches(saved.size());
  std::vector<bool> is_taken(found.size());
  std::map<std::pair<uint64_t, std::string_view>, Group> groups;
  for (const Clue clue : kClues) {
    groups.clear();
    for (size_t i = 0; i < saved.size(); ++i) {
      if (matches[i] == nullptr) groups[{saved[i].id, clue(saved[i].name)}].saved.push_back(i);
    }
    for (size_t i = 0; i < found.size() && !groups.empty(); ++i) {
      const auto group = groups.find({found[i].id, clue(found[i].location.name)});
      if (!is_taken[i] && group != groups.end()) group->second.found.push_back(&found[i]);
    }
    for (const auto& [key, group] : groups) {
      if (group.found.size() > group.saved.size() && group.has_twins()) continue;
      for (size_t i = 0; i < std::min(group.saved.size(), group.found.size()); ++i) {
        matches[group.saved[i]] = group.found[i];
        is_taken[group.found[i] - found.data()] = true;
      }
    }
  }

  for (const auto& [key, group] : groups) {
    if (group.found.size() <= group.saved.size() || !group.has_twins()) continue;
    fail(ErrorKind::kMismatch,
         "cannot resume: {} and {} have the same size, start and end, and the state does not say "
         "which it began with; narrow the pattern to the files of that time",
         group.found.front()->location.name, group.found.back()->location.name);
  }
  for (const auto& [key, group] : groups) {
    if (group.found.empty()) continue;
    const ListedFile& file = *group.found.front();
    const std::string& name = saved[group.saved.front()].name;
    if (name.empty() || file.stamp.size <= kWhollyIdentifiedBytes) continue;
    warnings.push_back(fmt::format("{} is taken for {}, which is gone, by its size, start and end",
                                   file.location.name, quote(name)));
    break;
  }
  const size_t newcomers = std::ranges::count(is_taken, false);
  const std::string newcomer =
      newcomers == 0 ? ""
                     : found[std::ranges::find(is_taken, false) - is_taken.begin()].location.name;
  if (const size_t missing = std::ranges::count(matches, nullptr); missing > 0 || saved.empty()) {
    const std::string name =
        missing == 0 ? "" : saved[std::ranges::find(matches, nullptr) - matches.begin()].name;
    const bool is_there = std::ranges::any_of(
        found, [&](const ListedFile& file) { return file.location.name == name; });
    fail(ErrorKind::kMismatch,
         "cannot resume: {} of the {} files that {} named are gone or changed{}. Bring them back, "
         "or {}",
         missing, saved.size(), name_of(source),
         !name.empty()   ? fmt::format(": {} {}", quote(name), is_there ? "has changed" : "is gone")
         : newcomers > 0 ? fmt::format(": {} is new or has changed", newcomer)
                         : "",
         advice);
  }
  if (newcomers > 0) {
    warnings.push_back(fmt::format(
        "the resumed stream leaves out {} file(s) that it did not start with, such as {}. To take "
        "them in, {}",
        newcomers, newcomer, advice));
  }
  std::vector<ListedFile> files;
  files.reserve(matches.size());
  for (const ListedFile* match : matches) files.push_back(*match);
  return files;
}

std::function<bool(const FileLocation&)> saved_names(const std::optional<Identity>& state) {
  if (!state) return nullptr;
  // Hashes take less room than names, and a false match only has a file listed in vain.
  const auto hash_of = [](std::string_view name) {
    return std::hash<std::string_view>()(kClues[2](kClues[1](name)));
  };
  std::vector<size_t> hashes;
  for (const std::vector<Identity::File>& files : state->files) {
    for (const Identity::File& file : files) hashes.push_back(hash_of(file.name));
  }
  return
      [hash_of, hashes = std::move(hashes), is_sorted = false](const FileLocation& file) mutable {
        if (!std::exchange(is_sorted, true)) std::ranges::sort(hashes);
        return std::ranges::binary_search(hashes, hash_of(file.name));
      };
}

}  // namespace sparsefeed::stream
