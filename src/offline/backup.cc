#include "offline/backup.h"

#include <vector>

#include "offline/output_file.h"
#include "offline/paths.h"
#include "storage/file.h"

namespace sparsefeed::offline {

namespace fs = std::filesystem;

std::optional<fs::path> Backup::latest() const {
  for (fs::path place : {path_, hidden_beside(path_, "previous")}) {
    if (is_taken(place)) return place;
  }
  return std::nullopt;
}

// The copy is replaced in two renames, because NFS cannot exchange names.
void Backup::renew(const Action& fill, const Action& check) const {
  if (const auto copy = latest()) check(*copy);
  const fs::path previous = hidden_beside(path_, "previous");
  publish_folder(path_, [&](const fs::path& fresh) {
    fill(fresh);
    // The copy is checked again, since filling takes long.
    if (const auto copy = latest()) check(*copy);
    if (!is_taken(path_)) return;
    remove_tree(previous);
    publish(path_, previous);
  });
  remove_tree(previous);
}

// The copy is renamed first, so that half a copy is never taken for a whole one.
void Backup::remove(const Action& check) const {
  const std::optional<fs::path> copy = latest();
  if (!copy) return;
  check(*copy);
  const fs::path doomed = hidden_beside(path_, "partial");
  for (const fs::path& place : {hidden_beside(path_, "previous"), path_}) {
    if (!is_taken(place)) continue;
    remove_tree(doomed);
    publish(place, doomed);
    remove_tree(doomed);
  }
}

void publish_folder(const fs::path& path, const std::function<void(const fs::path&)>& fill) {
  const fs::path partial = hidden_beside(path, "partial");
  make_folder(partial);
  const PathLock lock(partial);
  try {
    for (const fs::path& left : entries_of(partial)) remove_tree(left);
    fill(partial);
    sync_folder(partial);
    publish(partial, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(partial, ignored);
    throw;
  }
}

void copy_tree(const fs::path& from, const fs::path& to) {
  if (fs::is_directory(fs::symlink_status(from))) {
    make_folder(to);
    for (const fs::path& entry : entries_of(from)) copy_tree(entry, to / entry.filename());
    sync_folder(to);
  } else if (fs::is_symlink(from)) {
    fs::copy_symlink(from, to);
  } else {
    constexpr uint64_t kPieceBytes = uint64_t{4} << 20;
    const DiskFile original({from.string(), from});
    OutputFile copy(to);
    for (std::vector<uint8_t> piece; copy.size() < original.size();) {
      piece.resize(std::min(kPieceBytes, original.size() - copy.size()));
      original.read(copy.size(), piece);
      copy.append(std::as_bytes(std::span(piece)));
    }
    copy.sync();
  }
}

}  // namespace sparsefeed::offline
