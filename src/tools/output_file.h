// Writing that says when it fails, and that survives a crash once it is synced.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sparsefeed::tools {

// A file that grows at its end. `read` is thread-safe.
class OutputFile {
 public:
  // Keeps the first `keep` bytes, which must be there, and drops the rest. Messages use `name`.
  explicit OutputFile(const std::filesystem::path& path, uint64_t keep = 0, std::string name = "");
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  uint64_t size() const { return size_; }
  void append(std::span<const std::byte> bytes);
  void read(uint64_t offset, std::span<std::byte> out) const;

  // Some file systems report a full disk only here.
  void sync();

  // Gives the room of these bytes back, where the file system can.
  void discard(uint64_t offset, uint64_t count);

 private:
  std::string name_;
  int descriptor_;
  uint64_t size_;
};

// Keeps other processes from a file or folder while it lives, where the file system has locks.
class PathLock {
 public:
  // Makes an empty file if nothing is there. Throws if another process has it.
  explicit PathLock(const std::filesystem::path& path);
  PathLock(const PathLock&) = delete;
  PathLock& operator=(const PathLock&) = delete;
  ~PathLock();

 private:
  int descriptor_;
};

// Deletes a file when it ends, and when SIGINT, SIGTERM or SIGHUP ends the process. Only one may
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

// ".NAME.suffix" beside it, which neither globs nor folder arguments find.
std::filesystem::path hidden_beside(const std::filesystem::path& path, std::string_view suffix);

// Whether anything has that name, be it a dangling link.
bool is_taken(const std::filesystem::path& path);

// Whether `path` is `folder` or lies in it, once links are followed. Neither need exist.
bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder);

std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);
void make_folder(const std::filesystem::path& path);
void remove_tree(const std::filesystem::path& path);
void sync_folder(const std::filesystem::path& path);

// An atomic rename that lasts. What is renamed must have been synced.
void publish(const std::filesystem::path& from, const std::filesystem::path& to);
void publish_text(const std::filesystem::path& path, std::string_view text);

}  // namespace sparsefeed::tools
