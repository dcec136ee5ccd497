#pragma once

#include <filesystem>
#include <functional>
#include <optional>

namespace sparsefeed::offline {

// The copy of a folder in another place. At every moment there is a whole one, once there was one.
class Backup {
 public:
  using Action = std::function<void(const std::filesystem::path&)>;

  explicit Backup(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }

  // Where the latest whole copy is, which after a crash need not be `path`.
  std::optional<std::filesystem::path> latest() const;

  // `fill` is given an empty folder, which replaces the copy if it returns. `check` is given the
  // copy that is about to be deleted, and throws to keep it.
  void renew(const Action& fill, const Action& check) const;
  void remove(const Action& check) const;

 private:
  std::filesystem::path path_;
};

// Makes `path` appear whole or not at all. `fill` is given an empty folder.
void publish_folder(const std::filesystem::path& path,
                    const std::function<void(const std::filesystem::path&)>& fill);

// Copies a file, or a folder with all that is in it, and syncs the copy.
void copy_tree(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace sparsefeed::offline
