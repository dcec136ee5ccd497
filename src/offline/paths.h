// Files and folders as wholes. Each failure is an Error that names the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sparsefeed::offline {

// In place of a file's name: standard input, or standard output.
inline constexpr std::string_view kStandardStream = "-";

// Keeps other processes from a file or folder while it lives, where the file system has locks.
class PathLock {
 public:
  // Makes an empty file if nothing is there. Throws if another process holds the lock.
  explicit PathLock(const std::filesystem::path& path);
  PathLock(const PathLock&) = delete;
  PathLock& operator=(const PathLock&) = delete;
  ~PathLock();

 private:
  int descriptor_;
};

// Deletes a file on destruction, and when SIGINT, SIGTERM or SIGHUP ends the process. Only one may
// live at a time.
class FileRemover {
 public:
  explicit FileRemover(const std::filesystem::path& path);
  FileRemover(const FileRemover&) = delete;
  FileRemover& operator=(const FileRemover&) = delete;
  ~FileRemover();

 private:
  std::string path_;
};

// ".NAME.suffix" beside `path`, which neither globs nor folder arguments find.
std::filesystem::path hidden_beside(const std::filesystem::path& path, std::string_view suffix);

// Makes an empty file under TMPDIR, which only this user can read.
std::filesystem::path temporary_file();

// Whether anything has that name, even a dangling link.
bool is_taken(const std::filesystem::path& path);

// Whether `path` is `folder` or lies in it, once links are followed. Neither need exist.
bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder);

std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);
void make_folder(const std::filesystem::path& path);
void remove_tree(const std::filesystem::path& path);
void sync_folder(const std::filesystem::path& path);

}  // namespace sparsefeed::offline
