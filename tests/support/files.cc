#include "support/files.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "base/error.h"

namespace sparsefeed::test {

namespace fs = std::filesystem;

TempFolder::TempFolder() {
  std::string name = (fs::temp_directory_path() / "sparsefeed-test-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) fail_errno(errno, name, "cannot create");
  path_ = fs::canonical(name);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TempFolder::write(const std::string& name, std::string_view content) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

fs::path TempFolder::write(const std::string& name, const Bytes& content) const {
  return write(name, {reinterpret_cast<const char*>(content.data()), content.size()});
}

void MemoryFile::read(uint64_t offset, std::span<uint8_t> out) const {
  if (offset + out.size() > bytes_.size()) throw std::out_of_range("read past the end of " + name_);
  std::ranges::copy(std::span(bytes_).subspan(offset, out.size()), out.begin());
}

Bytes read_bytes(const fs::path& path) {
  const DiskFile file({path.string(), path});
  Bytes bytes(file.size());
  file.read(0, bytes);
  return bytes;
}

std::optional<fs::path> reference_data() {
  const char* folder = std::getenv("SPARSEFEED_REFERENCE_DATA");  // NOLINT(concurrency-mt-unsafe)
  if (folder == nullptr || *folder == '\0') return std::nullopt;
  return folder;
}

}  // namespace sparsefeed::test
