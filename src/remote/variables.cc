#include "remote/variables.h"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>

#include "base/error.h"
#include "storage/file.h"

namespace sparsefeed::remote {

std::string variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): none is ever set
    if (value != nullptr && value[0] != '\0') return header_value(value, name);
  }
  return "";
}

std::filesystem::path path_in(const char* name, const std::filesystem::path& otherwise) {
  std::string path = variable({name});
  if (path.empty()) path = otherwise;
  return path.starts_with("~/") ? variable({"HOME"}) + path.substr(1) : path;
}

std::string read_settings_file(const std::filesystem::path& path) {
  constexpr uint64_t kLargest = 4 << 20;
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  // A sandbox may hide the home folder, and /dev/null is a usual way to say "none".
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return "";
  const DiskFile file({path.string(), path});
  if (file.size() > kLargest)
    fail(ErrorKind::kLimit, "{}: it is larger than {} bytes", path.string(), kLargest);
  std::string text(file.size(), '\0');
  file.read(0, {reinterpret_cast<uint8_t*>(text.data()), text.size()});
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

std::string header_value(std::string text, const std::string& source) {
  boost::trim(text);
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte < 0x20; }))
    fail(ErrorKind::kInvalidArgument, "{}: it holds several lines, or a control character", source);
  return text;
}

}  // namespace sparsefeed::remote
