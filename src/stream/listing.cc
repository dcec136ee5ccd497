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
struct Listing final : Product, Lister::Result {
  size_t bytes() const override { return bytes_of(sources); }

  std::string key;  // of the stamps; empty where they cannot be trusted
};

Job list_job(const Storage& storage, Lister::Request request,
             const std::shared_ptr<Listing>& listing) {
  const auto lister = std::make_shared<Lister>(storage, std::move(request));
  const auto finish = [lister, listing] {
    static_cast<Lister::Result&>(*listing) = lister->take_result();
    return listing;
  };
  Job job = job_for_each(
      {.count = 1, .work = [lister](size_t) { return lister->advance(); }, .finish = finish});
  job.progress = [lister] { return lister->progress(); };
  return job;
}

Step list_step(const Storage& storage, Lister::Request request,
               const std::shared_ptr<Listing>& listing, Then<Listing> then) {
  auto make_job = [&storage, request = std::move(request), listing] {
    return list_job(storage, request, listing);
  };
  return step<Listing>("", std::move(make_job), std::move(then));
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

Product::Retention retention_for(const FilesBySource& sources) {
  const auto is_remote = [](const ListedFile* file) { return file->location.fetched != nullptr; };
  return std::ranges::any_of(all_files(sources), is_remote) ? Product::Retention::kBetweenCalls
                                                            : Product::Retention::kBrief;
}

Step identify_files(const Storage& storage, Lister::Request request, AfterListing then) {
  const auto listing = std::make_shared<Listing>();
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
  return list_step(storage, std::move(request), listing, stamp);
}

Step locate_files(const Storage& storage, std::vector<std::string> paths,
                  std::function<NextStep(std::vector<ListedFile>)> then) {
  const auto listing = std::make_shared<Listing>();
  Lister::Request request{.sources = {{std::move(paths)}}, .match = Storage::Match::kExact};
  return list_step(storage, std::move(request), listing,
                   [listing, then = std::move(then)](const auto&) {
                     return then(std::move(listing->sources[0]));
                   });
}

}  // namespace sparsefeed::stream
