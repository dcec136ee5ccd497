#include "stream/listing.h"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "base/error.h"
#include "stream/digest.h"
#include "stream/for_each.h"

namespace sparsefeed::stream {
namespace {

// It belongs to one stream, whose steps fill it in turn.
struct Listing final : Product {
  size_t bytes() const override { return bytes_of(sources); }

  FilesBySource sources;
  std::vector<std::string> warnings;
  std::string key;  // of the stamps; empty where they cannot be trusted
};

// Goes through the patterns of all sources. Not thread-safe, but for `found`.
class Lister {
 public:
  Lister(const Storage& storage, std::vector<Source> sources, FolderRules folders,
         std::function<bool(const FileLocation&)> was_saved, std::shared_ptr<Listing> listing)
      : storage_(storage),
        sources_(std::move(sources)),
        folders_(folders),
        was_saved_(std::move(was_saved)),
        listing_(std::move(listing)) {
    listing_->sources.resize(sources_.size());
  }

  WorkState advance() {
    const std::vector<std::string>& patterns = sources_[source_].patterns;
    if (patterns.empty()) fail(ErrorKind::kInvalidArgument, "no files were named");
    if (!search_) {
      search_ = storage_.search(patterns[pattern_], folders_.is_data != nullptr
                                                        ? Storage::Match::kGlobOrFolder
                                                        : Storage::Match::kGlob);
    }
    const bool goes_on = search_->advance();
    found_ = listed_ + search_->count();
    if (goes_on) return WorkState::kUnfinished;

    listed_ = found_;
    if (listed_ > Storage::kMaxFiles)
      fail(ErrorKind::kLimit, "the patterns name more than {} files", Storage::kMaxFiles);
    std::vector<FileLocation> files = take_files(patterns[pattern_]);
    if (const std::vector<uint64_t>& last = sources_[source_].last; !last.empty())
      keep_last(files, last[pattern_], was_saved_);
    for (FileLocation& location : files) {
      listing_->sources[source_].push_back(
          {.storage = &storage_, .location = std::move(location), .pattern = pattern_});
    }
    if (++pattern_ < patterns.size()) return WorkState::kUnfinished;
    pattern_ = 0;
    return ++source_ < sources_.size() ? WorkState::kUnfinished : WorkState::kDone;
  }

  size_t found() const { return found_; }

 private:
  std::vector<FileLocation> take_files(const std::string& pattern) {
    const std::unique_ptr<Storage::Search> search = std::move(search_);
    std::vector<FileLocation> files;
    try {
      files = search->files();
    } catch (const Error& error) {
      throw Error(error.kind(), error.what() + sources_[source_].advice_if_missing);
    }
    if (!search->is_folder()) return files;
    leave_out_other_extensions(pattern, files);
    if (folders_.narrow == nullptr) return files;
    if (const auto warning = folders_.narrow(storage_, pattern, files))
      listing_->warnings.push_back(*warning);
    return files;
  }

  void leave_out_other_extensions(const std::string& pattern, std::vector<FileLocation>& files) {
    const auto is_other = [&](const FileLocation& file) { return !folders_.is_data(file.name); };
    const auto other = std::ranges::find_if(files, is_other);
    if (other == files.end()) return;
    const std::string example = other->name;
    const size_t others = std::erase_if(files, is_other);
    if (files.empty()) {
      fail(ErrorKind::kNotFound, "{}: no file in the folder has a known extension; name the files",
           pattern);
    }
    listing_->warnings.push_back(fmt::format(
        "{}: left out {} file(s) with other extensions, such as {}", pattern, others, example));
  }

  const Storage& storage_;
  std::vector<Source> sources_;
  FolderRules folders_;
  std::function<bool(const FileLocation&)> was_saved_;
  std::shared_ptr<Listing> listing_;
  size_t source_ = 0;
  size_t pattern_ = 0;
  std::unique_ptr<Storage::Search> search_;
  size_t listed_ = 0;  // by the patterns before this one
  std::atomic<size_t> found_ = 0;
};

Job list_job(const std::shared_ptr<Lister>& lister, const std::shared_ptr<Listing>& listing) {
  Job job = job_for_each({.count = 1,
                          .work = [lister](size_t) { return lister->advance(); },
                          .finish = [listing] { return listing; }});
  job.progress = [lister] { return Progress{"listing the files", lister->found()}; };
  return job;
}

// File times are coarse: a file that was written just now could change again and keep its stamp.
bool is_fresh(const ListedFile* file) {
  const auto age = std::chrono::system_clock::now().time_since_epoch() -
                   std::chrono::nanoseconds(file->stamp.modified_ns);
  return std::chrono::abs(age) < std::chrono::seconds(3);
}

Job stamp_job(const std::shared_ptr<Listing>& listing) {
  std::vector<ListedFile*> files;
  for (std::vector<ListedFile>& source : listing->sources) {
    for (ListedFile& file : source) files.push_back(&file);
  }
  const auto any_fresh = std::make_shared<std::atomic<bool>>(false);
  return job_for_each({.activity = "looking at the files",
                       .count = files.size(),
                       .work =
                           [files, any_fresh](size_t i) {
                             files[i]->stamp = files[i]->storage->open(files[i]->location)->stamp();
                             if (is_fresh(files[i])) *any_fresh = true;
                             return WorkState::kDone;
                           },
                       .finish =
                           [listing, any_fresh] {
                             if (!*any_fresh) listing->key = "ids " + files_key(listing->sources);
                             return listing;
                           }});
}

Job id_job(const std::shared_ptr<const Listing>& listing) {
  std::vector<const ListedFile*> files = all_files(listing->sources);
  auto ids = std::make_shared<PerFile<uint64_t>>(files.size());
  return job_for_each({.activity = "identifying the files",
                       .count = files.size(),
                       .work =
                           [listing, files, ids](size_t i) {
                             const ListedFile& listed = *files[i];
                             const auto file = listed.storage->open(listed.location);
                             if (!file->stamp().has_size_and_time_of(listed.stamp))
                               fail_changed(listed.location.name);
                             ids->values[i] = file_id(*file);
                             return WorkState::kDone;
                           },
                       .finish = [ids] { return ids; }});
}

FilesBySource with_ids(FilesBySource sources, const std::vector<uint64_t>& ids) {
  auto id = ids.begin();
  for (std::vector<ListedFile>& files : sources) {
    for (ListedFile& file : files) file.id = *id++;
  }
  return sources;
}

}  // namespace

std::string files_key(const FilesBySource& sources) {
  std::string text;
  for (const std::vector<ListedFile>& files : sources) {
    for (const ListedFile& file : files) {
      fmt::format_to(std::back_inserter(text), "{1}{0}{2}{0}{3} {4} {5} {6}{0}", '\0',
                     file.location.name, file.location.path.native(), file.stamp.inode,
                     file.stamp.size, file.stamp.modified_ns, file.id);
    }
    text += '\0';
  }
  return digest(text);
}

size_t bytes_of(const FilesBySource& sources) {
  size_t bytes = 0;
  for (const ListedFile* file : all_files(sources)) bytes += file->memory_bytes();
  return bytes;
}

std::vector<const ListedFile*> all_files(const FilesBySource& sources) {
  std::vector<const ListedFile*> all;
  for (const std::vector<ListedFile>& files : sources) {
    for (const ListedFile& file : files) all.push_back(&file);
  }
  return all;
}

Step identify_files(const Storage& storage, std::vector<Source> sources, FolderRules folders,
                    std::function<bool(const FileLocation&)> was_saved, AfterListing then) {
  const auto listing = std::make_shared<Listing>();
  const auto lister =
      std::make_shared<Lister>(storage, std::move(sources), folders, std::move(was_saved), listing);
  const auto identify = [listing, then = std::move(then)](const auto&) -> NextStep {
    return step<PerFile<uint64_t>>(
        listing->key, [listing] { return id_job(listing); },
        [listing, then](const auto& ids) {
          return then([listing, ids] { return with_ids(listing->sources, ids->values); },
                      listing->warnings);
        });
  };
  const auto stamp = [listing, identify](const auto&) -> NextStep {
    return step<Listing>("", [listing] { return stamp_job(listing); }, identify);
  };
  return step<Listing>("", [lister, listing] { return list_job(lister, listing); }, stamp);
}

}  // namespace sparsefeed::stream
