#include "stream/lister.h"

#include <algorithm>

#include "base/error.h"
#include "base/url_text.h"

namespace sparsefeed::stream {
namespace {

// Remote searches run by themselves once they are begun, so this hides their latency.
constexpr size_t kSearchesAhead = 64;

}  // namespace

Lister::Lister(const Storage& storage, Request request)
    : storage_(storage), request_(std::move(request)) {
  result_.sources.resize(request_.sources.size());
  for (size_t source = 0; source < request_.sources.size(); ++source) {
    const size_t count = request_.sources[source].patterns.size();
    if (count == 0) fail(ErrorKind::kInvalidArgument, "no files were named");
    for (size_t number = 0; number < count; ++number) patterns_.push_back({source, number});
  }
}

WorkState Lister::advance() {
  if (searched_ < patterns_.size()) return search();
  if (!has_fetched_) return fetch();
  add_to_result(patterns_[added_]);
  return ++added_ < patterns_.size() ? WorkState::kUnfinished : WorkState::kDone;
}

WorkState Lister::search() {
  while (searches_.size() < std::min(kSearchesAhead, patterns_.size() - searched_)) {
    const std::string& next = text_of(patterns_[searched_ + searches_.size()]);
    if (!searches_.empty() && !is_url(next)) break;
    searches_.push_back(storage_.search(next, request_.match));
  }
  Storage::Search& search = *searches_.front();
  const WorkState state = search.advance();
  found_ = listed_ + search.count();
  if (state == WorkState::kUnfinished) return state;
  const std::string remark = search.remark();
  if (state == WorkState::kWaiting) {
    report(Progress{"listing the files" + (remark.empty() ? "" : " (" + remark + ")"), found_});
    return state;
  }
  report(std::nullopt);
  listed_ = found_;
  if (listed_ > Storage::kMaxFiles)
    fail(ErrorKind::kLimit, "the patterns name more than {} files", Storage::kMaxFiles);
  if (!remark.empty() && std::ranges::count(result_.warnings, remark) == 0)
    result_.warnings.push_back(remark);
  take_files(patterns_[searched_++], search);
  searches_.pop_front();
  return WorkState::kUnfinished;
}

void Lister::take_files(Pattern& pattern, const Storage::Search& search) {
  try {
    pattern.files = search.files();
  } catch (const Error& error) {
    throw Error(error.kind(), error.what() + request_.sources[pattern.source].advice_if_missing);
  }
  if (search.is_folder()) leave_out_other_extensions(pattern);
  pattern.needs_narrowing = search.is_folder() && request_.folders.narrow != nullptr;
  // Narrowing reads files, so it comes after the fetch. All that could then be among the last stay.
  const auto may_go = [&](const FileLocation& file) {
    return pattern.needs_narrowing && request_.folders.may_narrow(file.name);
  };
  if (const uint64_t last = last_of(pattern); last > 0 && last < pattern.files.size())
    keep_last(pattern.files, last + std::ranges::count_if(pattern.files, may_go),
              request_.was_saved);
}

void Lister::leave_out_other_extensions(Pattern& pattern) {
  const auto is_other = [&](const FileLocation& file) {
    return !request_.folders.is_data(file.name);
  };
  const auto other = std::ranges::find_if(pattern.files, is_other);
  if (other == pattern.files.end()) return;
  const std::string example = other->name;
  const size_t others = std::erase_if(pattern.files, is_other);
  if (pattern.files.empty()) {
    fail(ErrorKind::kNotFound, "{}: no file in the folder has a known extension; name the files",
         text_of(pattern));
  }
  result_.warnings.push_back(
      fmt::format("{}: left out {} file(s) with other extensions, such as {}", text_of(pattern),
                  others, example));
}

WorkState Lister::fetch() {
  if (!fetch_) {
    std::vector<const FileLocation*> remote;
    for (const Pattern& pattern : patterns_) {
      for (const FileLocation& file : pattern.files) {
        if (file.fetched) remote.push_back(&file);
      }
    }
    has_fetched_ = remote.empty();
    if (!has_fetched_) fetch_ = storage_.fetch(remote);
    return WorkState::kUnfinished;
  }
  const WorkState state = fetch_->advance();
  report(fetch_->progress());
  if (state != WorkState::kDone) return state;
  fetch_.reset();
  has_fetched_ = true;
  return WorkState::kUnfinished;
}

void Lister::add_to_result(Pattern& pattern) {
  std::vector<FileLocation> files = std::move(pattern.files);
  if (pattern.needs_narrowing) {
    if (const auto warning = request_.folders.narrow(storage_, text_of(pattern), files))
      result_.warnings.push_back(*warning);
    keep_last(files, last_of(pattern), request_.was_saved);
  }
  for (FileLocation& location : files) {
    result_.sources[pattern.source].push_back(
        {.storage = &storage_, .location = std::move(location), .pattern = pattern.number});
  }
}

void Lister::report(std::optional<Progress> progress) {
  const std::lock_guard lock(mutex_);
  report_ = std::move(progress);
}

Progress Lister::progress() const {
  const std::lock_guard lock(mutex_);
  return report_.value_or(Progress{"listing the files", found_});
}

const std::string& Lister::text_of(const Pattern& pattern) const {
  return request_.sources[pattern.source].patterns[pattern.number];
}

uint64_t Lister::last_of(const Pattern& pattern) const {
  const std::vector<uint64_t>& last = request_.sources[pattern.source].last;
  return last.empty() ? 0 : last[pattern.number];
}

}  // namespace sparsefeed::stream
