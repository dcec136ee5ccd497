// Writing that says when it fails, and that survives a crash once it is synced.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace sparsefeed::offline {

// A file that grows at its end. `read` is thread-safe.
class OutputFile {
 public:
  // Keeps the first `keep` bytes, which must be there, and drops the rest. Messages use `name`.
  // The path "-" is standard output, which can only be appended to.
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
  bool is_standard_output_;
  int descriptor_;
  uint64_t size_;
};

// An atomic rename that survives a crash. What is renamed must have been synced.
void publish(const std::filesystem::path& from, const std::filesystem::path& to);
void publish_text(const std::filesystem::path& path, std::string_view text);

}  // namespace sparsefeed::offline
