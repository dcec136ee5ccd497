#include "features_file.h"

#include <filesystem>
#include <fstream>
#include <sstream>

#include "sparsefeed/client.h"

namespace sparsefeed::client::detail {

std::string read_features_file(const std::string& path) {
  constexpr uintmax_t kMostMebibytes = 32;
  const auto refuse = [&](Error::Code code, const std::string& cause) {
    throw Error(code, "the features file " + path + ": " + cause);
  };
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) refuse(Error::Code::kNotFound, error.message());
  if (size > kMostMebibytes << 20)
    refuse(Error::Code::kLimit, "it has more than " + std::to_string(kMostMebibytes) + " MiB");
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  if (contents.fail()) refuse(Error::Code::kInvalidArgument, "it is empty or cannot be read");
  return std::move(contents).str();
}

}  // namespace sparsefeed::client::detail
