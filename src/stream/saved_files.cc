#include "stream/saved_files.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"

namespace sparsefeed::stream {
namespace {

// An id is made of all of a file up to this size.
constexpr uint64_t kWhollyIdentifiedBytes = 128 << 10;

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
                                         const Source& source, std::vector<std::string>& warnings) {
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
    fail(ErrorKind::kMismatch,
         "cannot resume: {} of the {} files that {} named are gone or changed{}", missing,
         saved.size(), name_of(source),
         !name.empty()   ? ", such as " + quote(name)
         : newcomers > 0 ? fmt::format(" ({} is not among them)", newcomer)
                         : "");
  }
  if (newcomers > 0) {
    warnings.push_back(fmt::format(
        "the resumed stream leaves out {} file(s) that it did not start with, such as {}",
        newcomers, newcomer));
  }
  std::vector<ListedFile> files;
  files.reserve(matches.size());
  for (const ListedFile* match : matches) files.push_back(*match);
  return files;
}

}  // namespace sparsefeed::stream
