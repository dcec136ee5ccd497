#include "formats/side_files.h"

#include "base/error.h"
#include "storage/extensions.h"
#include "storage/unwrapped_file.h"

namespace sparsefeed::formats {
namespace {

// Whether a file's start has a FEN's board. JSON may escape the slashes.
bool starts_with_boards(const ByteSource& file) {
  constexpr std::string_view kOfBoards = "pnbrqkPNBRQK12345678/\\";
  for (const uint64_t limit : {4 << 10, 128 << 10}) {
    std::vector<uint8_t> head(file.size_up_to(limit));
    if (!head.empty()) file.read(0, head);
    int slashes = 0;
    for (const uint8_t byte : head) {
      if (kOfBoards.find(static_cast<char>(byte)) == std::string_view::npos) slashes = 0;
      if (byte == '/' && ++slashes == 7) return true;
    }
  }
  return false;
}

// A file that cannot be read is none: its fault is told when it is opened for its positions.
bool is_side_file(const Storage& storage, const FileLocation& location) {
  if (!may_be_side_file(location.name)) return false;
  try {
    const std::unique_ptr<StoredFile> stored = storage.open(location);
    const std::optional<Wrapping> wrapping = Wrapping::of(*stored);
    if (!wrapping) return !starts_with_boards(*stored);
    const UnwrappedFile contents(*stored, *wrapping);
    return !starts_with_boards(contents) && !contents.fault();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool may_be_side_file(const std::string& name) {
  const std::string extension = extension_within(name);
  return extension == ".csv" || extension == ".tsv" || extension == ".jsonl";
}

std::optional<std::string> leave_out_side_files(const Storage& storage, const std::string& folder,
                                                std::vector<FileLocation>& files) {
  std::string example;
  const size_t count = std::erase_if(files, [&](const FileLocation& file) {
    if (!is_side_file(storage, file)) return false;
    if (example.empty()) example = file.name;
    return true;
  });
  if (count == 0) return std::nullopt;
  if (files.empty()) {
    fail(ErrorKind::kNotFound, "{}: no file in the folder starts with positions; name the files",
         folder);
  }
  return fmt::format("{}: left out {} file(s) with no FEN in their start, such as {}", folder,
                     count, example);
}

}  // namespace sparsefeed::formats
