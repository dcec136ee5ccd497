#include "storage/extensions.h"

#include <filesystem>

namespace sparsefeed {
namespace {

std::string extension_of(const std::filesystem::path& name) {
  std::string extension = name.extension().string();
  for (char& letter : extension) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return extension;
}

}  // namespace

bool is_named_as_compressed(const std::string& file_name) {
  const std::string extension = extension_of(file_name);
  return extension == ".gz" || extension == ".zst" || extension == ".bz2";
}

std::string extension_within(const std::string& file_name) {
  const std::filesystem::path name = file_name;
  return extension_of(is_named_as_compressed(file_name) ? name.stem() : name);
}

bool has_hdf5_extension(const std::string& file_name) {
  const std::string extension = extension_of(file_name);
  return extension == ".h5" || extension == ".hdf5";
}

}  // namespace sparsefeed
