#include "config/text_file.h"

#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/error.h"

namespace sparsefeed::config {

std::string read_text(const std::filesystem::path& file, size_t most_bytes) {
  // Not a DiskFile, so that a pipe from the shell will do.
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> stream(std::fopen(file.c_str(), "rbe"), close);
  if (!stream) fail_errno(errno, file.string(), "cannot open");
  std::string text;
  std::string piece(size_t{1} << 16, '\0');
  while (const size_t count = std::fread(piece.data(), 1, piece.size(), stream.get())) {
    text.append(piece, 0, count);
    if (text.size() > most_bytes) {
      fail(ErrorKind::kLimit, "{}: larger than {} MiB; is it the right file?", file.string(),
           most_bytes >> 20);
    }
  }
  if (std::ferror(stream.get()) != 0) fail_errno(errno, file.string(), "cannot read");
  return text;
}

}  // namespace sparsefeed::config
