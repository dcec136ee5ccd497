#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/file.h"

namespace sparsefeed::test {

using Bytes = std::vector<uint8_t>;

// A fresh folder, removed with all that is in it.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::filesystem::path& path() const { return path_; }

  // Makes the folders on the way too.
  std::filesystem::path write(const std::string& name, std::string_view content = "") const;
  std::filesystem::path write(const std::string& name, const Bytes& content) const;

 private:
  std::filesystem::path path_;
};

class MemoryFile final : public File {
 public:
  explicit MemoryFile(Bytes bytes, std::string name = "memory")
      : bytes_(std::move(bytes)), name_(std::move(name)) {}

  const std::string& name() const override { return name_; }
  uint64_t size() const override { return bytes_.size(); }
  void read(uint64_t offset, std::span<uint8_t> out) const override;

 private:
  Bytes bytes_;
  std::string name_;
};

Bytes read_bytes(const std::filesystem::path& path);

// The folder that SPARSEFEED_REFERENCE_DATA names, if it is set.
std::optional<std::filesystem::path> reference_data();

}  // namespace sparsefeed::test

#define SKIP_WITHOUT_REFERENCE_DATA()                 \
  if (!::sparsefeed::test::reference_data())          \
  GTEST_SKIP() << "SPARSEFEED_REFERENCE_DATA is not " \
                  "set"
