#include "stream/file_list.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/random.h"
#include "stream/digest.h"
#include "stream/listing.h"
#include "stream/saved_files.h"

namespace sparsefeed::stream {
namespace {

// This process, and then each file's time of change. Another server's times mean nothing here.
std::vector<uint64_t> witness_of(const FileList& list, std::span<const uint64_t> earlier) {
  static const uint64_t this_server = fresh_seed();
  std::vector<uint64_t> witness = {this_server};
  for (const auto& files : list.sources) {
    for (const ListedFile& file : files) {
      const size_t place = witness.size();
      witness.push_back(make_key(file.stamp.modified_ns));
      if (place < earlier.size() && earlier[0] == this_server && earlier[place] != witness[place]) {
        fail_changed(file.location.name);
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
  std::string text = list.files_key;
  for (const auto& [name, value] : list.identity.settings) {
    if (name != "epoch") text += fmt::format("\n{}={}", name, value);
  }
  return digest(text);
}

// Completes the identity's settings, and throws if a saved state has others.
void settle_identity(FileList::Request& request) {
  Identity& identity = request.identity;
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
  std::optional<Identity>& resume = request.resumption.saved;
  if (resume) request.resumption.require_settings(identity, *resume);
  if (request.resumption.changes == Changes::kAdopt) resume.reset();
  if (resume) {
    if (resume->files.size() != request.sources.size()) {
      fail(ErrorKind::kMismatch, "cannot resume: the state lists files for {} sources, not {}",
           resume->files.size(), request.sources.size());
    }
  }
}

std::shared_ptr<const FileList> arrange(const FileList::Request& request, FilesBySource found,
                                        std::vector<std::string> warnings) {
  const auto list = std::make_shared<FileList>();
  list->identity = request.identity;
  list->warnings = std::move(warnings);
  const std::optional<Identity>& resume = request.resumption.saved;
  for (size_t i = 0; i < found.size(); ++i) {
    std::vector<ListedFile>& files = found[i];
    warn_of_overlap(request.sources[i], files, list->warnings);
    if (resume) {
      files = take_saved_files(files, resume->files[i], request.sources[i],
                               request.resumption.advice(), list->warnings);
    } else if (request.sort_by_id) {
      std::ranges::stable_sort(files, {}, &ListedFile::id);
    }
    std::vector<Identity::File>& listed = list->identity.files.emplace_back();
    for (const ListedFile& file : files) listed.push_back({file.id, file.location.name});
  }
  list->sources = std::move(found);
  list->identity.witness =
      witness_of(*list, resume ? std::span(resume->witness) : std::span<const uint64_t>());
  if (request.narrow) request.narrow(list->sources);
  list->files_key = files_key(list->sources);
  list->key = key_of(*list);
  return list;
}

}  // namespace

size_t FileList::bytes() const { return 2 * bytes_of(sources); }

Step list_files(const Storage& storage, FileList::Request wanted, Then<FileList> then) {
  settle_identity(wanted);
  const auto request = std::make_shared<const FileList::Request>(std::move(wanted));
  return identify_files(
      storage,
      {request->sources,
       request->folders.is_data != nullptr ? Storage::Match::kGlobOrFolder : Storage::Match::kGlob,
       request->folders, saved_names(request->resumption.saved)},
      [request, then = std::move(then)](std::function<FilesBySource()> found,
                                        const std::vector<std::string>& warnings) -> NextStep {
        return own_step<FileList>([=] { return arrange(*request, found(), warnings); }, then);
      });
}

}  // namespace sparsefeed::stream
