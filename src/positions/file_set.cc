#include "positions/file_set.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "positions/file_reader.h"
#include "positions/preparation.h"
#include "stream/digest.h"
#include "stream/for_each.h"

namespace sparsefeed::positions {
namespace {

using Interpretations = std::vector<std::shared_ptr<const formats::Interpretation>>;

// For each of a source's patterns. Those without one of their own share the default.
Interpretations interpretations_of(const stream::Source& source, const OrderSettings& settings) {
  const auto as_stored = std::make_shared<const formats::Interpretation>();
  Interpretations all;
  all.reserve(source.patterns.size());
  for (const std::string& pattern : source.patterns) {
    const auto own = settings.interpretations.find(pattern);
    all.push_back(own == settings.interpretations.end()
                      ? as_stored
                      : std::make_shared<const formats::Interpretation>(own->second));
  }
  return all;
}

// Of the listed files, and of how each is to be read.
std::string key_of(const stream::FileList& list, const OrderSettings& settings) {
  std::string text = list.files_key;
  if (settings.interpretations.empty()) return text;
  for (size_t source = 0; source < list.sources.size(); ++source) {
    for (const auto& how : interpretations_of(settings.sources[source], settings)) {
      fmt::format_to(std::back_inserter(text), "\n{:?} {} {} {} {} {}", how->format,
                     how->describe(), how->describe_permissions(), how->checks_labels,
                     how->fills_marks, how->rules_see_scaled_scores);
    }
    for (const ListedFile& file : list.sources[source]) text += fmt::format(" {}", file.pattern);
  }
  return stream::digest(text);
}

void check_labels(const PositionFile& file) {
  if (!file.format().open_views.empty()) FileReader(file).check_labels();
}

std::shared_ptr<const FileSet> measured(const std::shared_ptr<FileSet>& set) {
  set->memory_bytes = 0;
  for (const PositionFile& file : set->files) {
    set->memory_bytes += sizeof(file) + file.memory_bytes();
    if (file.index) set->memory_bytes += sizeof(uint64_t) * formats::block_count(*file.size);
    set->has_fetched = set->has_fetched || file.location.fetched;
    if (!file.unpacked) continue;
    set->unpacked_bytes += file.unpacked->bytes.size();
    set->rests_on_disk = set->rests_on_disk || file.unpacked->entry;
  }
  return set;
}

stream::Job examining(const std::shared_ptr<const stream::FileList>& list,
                      const OrderSettings& settings, const std::string& key) {
  const auto set = std::make_shared<FileSet>();
  set->key = key;
  set->starts = {0};
  std::vector<const ListedFile*> listed = stream::all_files(list->sources);
  set->files.resize(listed.size());
  for (size_t source = 0; source < list->sources.size(); ++source) {
    const Interpretations interpretations = interpretations_of(settings.sources[source], settings);
    size_t number = set->starts.back();
    for (const ListedFile& file : list->sources[source])
      set->files[number++].interpretation = interpretations[file.pattern];
    set->starts.push_back(number);
  }
  return stream::job_for_each({.activity = "examining the files",
                               .count = listed.size(),
                               .work =
                                   [list, listed, set](size_t i) {
                                     PositionFile& file = set->files[i];
                                     file = PositionFile::examine(*listed[i], file.interpretation,
                                                                  formats::Quoting::kOnlyPositions);
                                     if (!file.wrapping) check_labels(file);
                                     return WorkState::kDone;
                                   },
                               .finish = [set] { return measured(set); }});
}

// It comes before the unpacking, so that files which cannot all fit evict nothing, and so that no
// memory is reserved for those that are there.
stream::Job finding_copies(const std::shared_ptr<const FileSet>& examined, const std::string& key,
                           DiskCache& disk) {
  const auto set = std::make_shared<FileSet>();
  set->key = key;
  set->starts = examined->starts;
  set->files.resize(examined->files.size());
  set->rests_on_disk = true;
  const auto find = [examined, set, &disk](size_t i) {
    PositionFile& file = set->files[i] = examined->files[i];
    if (Preparation::needs_unpacking(file)) Preparation::find_copy(file, disk);
    if (file.unpacked) check_labels(file);
    return WorkState::kDone;
  };
  const auto finish = [set, &disk] {
    if (std::ranges::any_of(set->files, Preparation::needs_unpacking))
      Preparation::require_room(set->files, disk);
    return measured(set);
  };
  return stream::job_for_each({.activity = "looking in the disk cache",
                               .count = set->files.size(),
                               .work = find,
                               .finish = finish});
}

// The memory that preparing some files may take, which is reserved before it starts.
struct Allotment {
  // `least_window` is that of a later frame, if one is known to be larger than the first.
  Allotment(std::span<const PositionFile> files, uint64_t budget, uint64_t least_window) {
    // A decoder's buffers, and room for later frames of the usual levels.
    constexpr uint64_t kBesideWindow = 16 << 20;
    constexpr uint64_t kMostLanes = 4;
    constexpr uint64_t kHighestRatio = 1024;
    uint64_t wrapped = 0;
    for (const PositionFile& file : files) {
      if (!Preparation::needs_unpacking(file)) continue;
      ++wrapped;
      window =
          std::max(window, std::max(file.wrapping->window_bytes, least_window) + kBesideWindow);
      if (file.wrapping->least_size() > Unpacking::kSmallBytes) continue;
      small += std::min(Unpacking::kSmallBytes / kHighestRatio, file.stamp.size) * kHighestRatio;
    }
    small = std::min(small, budget / 8);
    window_may_grow = window < budget / 2;
    window = std::min(window, budget / 2);
    if (wrapped > 0)
      lanes = std::clamp<uint64_t>(budget / 4 / window, 1, std::min(wrapped, kMostLanes));
  }

  uint64_t total() const { return small + lanes * window; }

  uint64_t small = 0;   // for the contents that stay in memory
  uint64_t window = 0;  // for each lane
  uint64_t lanes = stream::ForEach::kLanes;
  bool window_may_grow = false;
};

// The job's state. Each file is one lane's at a time.
class Preparer {
 public:
  Preparer(std::shared_ptr<const FileSet> examined, DiskCache& disk, const Allotment& allotment)
      : examined_(std::move(examined)),
        room_{disk, static_cast<int64_t>(allotment.small), allotment.window},
        preparations_(examined_->files.size()) {
    set_->key = examined_->key;
    set_->starts = examined_->starts;
    set_->files.resize(examined_->files.size());
  }

  WorkState advance(size_t number) {
    PositionFile& file = set_->files[number];
    std::unique_ptr<Preparation>& preparation = preparations_[number];
    if (!preparation) {
      file = examined_->files[number];
      if (!Preparation::is_needed(file)) return WorkState::kDone;
      preparation = std::make_unique<Preparation>(file, room_);
      const std::lock_guard lock(mutex_);
      under_way_[number] = preparation->progress();
    }
    const WorkState state = preparation->advance();
    if (state != WorkState::kDone) {
      const std::lock_guard lock(mutex_);
      under_way_[number] = preparation->progress();
      return state;
    }
    preparation.reset();
    if (Preparation::needs_unpacking(examined_->files[number])) check_labels(file);
    const std::lock_guard lock(mutex_);
    under_way_.erase(number);
    return state;
  }

  // Others may be waiting for the file's entry in the disk cache.
  void give_up(size_t number) {
    preparations_[number].reset();
    const std::lock_guard lock(mutex_);
    under_way_.erase(number);
  }

  uint64_t window_refused() const { return room_.window_refused; }

  // That of the first file that is under way, or else of the whole.
  Progress progress(const Progress& whole) const {
    const std::lock_guard lock(mutex_);
    if (under_way_.empty()) return whole;
    Progress progress = under_way_.begin()->second;
    if (whole.total > 1)
      progress.activity +=
          fmt::format(" (file {} of {})", under_way_.begin()->first + 1, whole.total);
    return progress;
  }

  std::shared_ptr<const FileSet> finish() const { return measured(set_); }

 private:
  std::shared_ptr<const FileSet> examined_;
  std::shared_ptr<FileSet> set_ = std::make_shared<FileSet>();
  Unpacking::Room room_;
  std::vector<std::unique_ptr<Preparation>> preparations_;
  mutable std::mutex mutex_;  // guards the one below
  std::map<size_t, Progress> under_way_;
};

stream::Job preparing(const std::shared_ptr<Preparer>& preparer, size_t files,
                      const Allotment& allotment) {
  stream::Job job =
      stream::job_for_each({.activity = "preparing the files",
                            .count = files,
                            .lanes = allotment.lanes,
                            .work = [preparer](size_t i) { return preparer->advance(i); },
                            .give_up = [preparer](size_t i) { preparer->give_up(i); },
                            .finish = [preparer] { return preparer->finish(); }});
  job.progress = [preparer, whole = std::move(job.progress)] {
    return preparer->progress(whole());
  };
  if (!allotment.window_may_grow) return job;
  job.finish = [preparer,
                finish = std::move(job.finish)]() -> std::shared_ptr<const stream::Product> {
    if (preparer->window_refused() == 0) return finish();
    const auto wish = std::make_shared<FileSet>();
    wish->window_wanted = preparer->window_refused();
    return wish;
  };
  return job;
}

stream::NextStep unpack_and_index(const std::shared_ptr<const FileSet>& found,
                                  const Resources& resources, uint64_t least_window,
                                  const stream::Then<FileSet>& then) {
  if (std::ranges::none_of(found->files, Preparation::is_needed)) return then(found);
  const Allotment allotment(found->files, resources.memory_bytes, least_window);
  return stream::step<FileSet>(
      fmt::format("{} with window {}", found->key, least_window),
      [=] {
        return preparing(std::make_shared<Preparer>(found, resources.disk_cache, allotment),
                         found->files.size(), allotment);
      },
      [=](const std::shared_ptr<const FileSet>& set) {
        return set->window_wanted == 0
                   ? then(set)
                   : unpack_and_index(found, resources, set->window_wanted, then);
      },
      allotment.total());
}

}  // namespace

stream::Step examine_files(const std::shared_ptr<const stream::FileList>& list,
                           const std::shared_ptr<const OrderSettings>& settings,
                           stream::Then<FileSet> then) {
  const std::string key = "positions " + key_of(*list, *settings);
  return stream::step<FileSet>(
      key, [=] { return examining(list, *settings, key); }, std::move(then));
}

stream::NextStep prepare_files(const std::shared_ptr<const FileSet>& examined,
                               const Resources& resources, stream::Then<FileSet> then) {
  if (std::ranges::none_of(examined->files, Preparation::is_needed)) return then(examined);
  const std::string key =
      fmt::format("prepared {} {}", examined->key, resources.disk_cache.losses());
  return stream::step<FileSet>(
      key, [=] { return finding_copies(examined, key, resources.disk_cache); },
      [resources, then = std::move(then)](const std::shared_ptr<const FileSet>& found) {
        return unpack_and_index(found, resources, 0, then);
      });
}

}  // namespace sparsefeed::positions
