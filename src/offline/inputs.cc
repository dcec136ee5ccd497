#include "offline/inputs.h"

#include <algorithm>

#include "base/url_text.h"
#include "formats/side_files.h"
#include "offline/paths.h"
#include "offline/standard_input.h"
#include "positions/file_reader.h"
#include "storage/extensions.h"
#include "storage/roots.h"
#include "stream/lister.h"

namespace sparsefeed::offline {
namespace {

namespace fs = std::filesystem;

// As a stream's patterns match.
std::vector<FileLocation> matches(const fs::path& folder, const fs::path& pattern) {
  std::vector<FileLocation> files;
  try {
    files = Roots({folder / "."}, Roots::Symlinks::kFollowed).expand({pattern.string()});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  for (FileLocation& file : files) file.name = (folder / file.name).string();
  return files;
}

bool is_positions(const std::string& name) { return !formats::formats_by_extension(name).empty(); }
bool is_positions_or_tile(const std::string& name) {
  return is_positions(name) || has_hdf5_extension(name);
}

stream::FolderRules rules_for(Kinds kinds) {
  return {kinds == Kinds::kPositions ? is_positions : is_positions_or_tile,
          formats::leave_out_side_files, formats::may_be_side_file};
}

stream::FilesBySource fetched(stream::Lister::Request request, const Session& session) {
  if (request.sources.empty()) return {};
  stream::Lister lister(session.url_storage(), std::move(request));
  run_to_end(lister, [&] { session.terminal.follow(lister.progress()); });
  stream::Lister::Result result = lister.take_result();
  for (const std::string& warning : result.warnings) session.terminal.warn(warning);
  return std::move(result.sources);
}

std::vector<FileLocation> files_in(const fs::path& folder, Kinds kinds, Terminal& terminal) {
  std::vector<FileLocation> files = matches(folder, "**");
  std::string example;
  const size_t others = std::erase_if(files, [&](const FileLocation& file) {
    if (rules_for(kinds).is_data(file.name)) return false;
    if (example.empty()) example = file.name;
    return true;
  });
  if (files.empty()) {
    fail(ErrorKind::kNotFound, "{}: no file in the folder has a known extension; name the files",
         folder.string());
  }
  if (others > 0) {
    terminal.warn(fmt::format("{}: left out {} with other extensions, such as {}", folder.string(),
                              count_text(others, "file"), example));
  }
  if (const auto warning = formats::leave_out_side_files(local_files(), folder.string(), files))
    terminal.warn(*warning);
  return files;
}

std::vector<FileLocation> local_matches(const std::string& pattern, Kinds kinds, Terminal& terminal,
                                        const fs::path& base) {
  if (pattern.empty()) fail(ErrorKind::kInvalidArgument, "a file name is empty");
  if (pattern == kStandardStream) return {standard_input()};
  const fs::path whole = base / pattern;
  std::error_code ignored;
  if (fs::is_directory(whole, ignored)) return files_in(whole, kinds, terminal);

  fs::path folder = base;
  fs::path rest;
  for (const fs::path& part : fs::path(pattern)) {
    const bool plain = rest.empty() && part.string().find_first_of("*?[") == std::string::npos;
    (plain ? folder : rest) /= part;
  }
  if (rest.empty() || is_taken(whole)) return {{whole.string(), whole}};
  std::vector<FileLocation> files = matches(folder, rest);
  if (files.empty()) fail(ErrorKind::kNotFound, "{}: no file matches", whole.string());
  return files;
}

}  // namespace

std::vector<std::vector<FileLocation>> expand(std::span<const stream::Source> sources, Kinds kinds,
                                              const Session& session, const fs::path& base) {
  // Local patterns go first, so that a slip in one is not told after hours of fetching.
  stream::Lister::Request remote{.match = Storage::Match::kGlobOrFolder,
                                 .folders = rules_for(kinds)};
  std::vector<std::vector<FileLocation>> local;
  for (const stream::Source& source : sources) {
    const uint64_t last = source.last.empty() ? 0 : source.last[0];
    for (const std::string& pattern : source.patterns) {
      if (is_url(pattern)) {
        remote.sources.push_back({.patterns = {pattern}, .last = {last}});
      } else {
        stream::keep_last(local.emplace_back(local_matches(pattern, kinds, session.terminal, base)),
                          last);
      }
    }
  }
  stream::FilesBySource by_url = fetched(std::move(remote), session);
  auto next_local = local.begin();
  auto next_remote = by_url.begin();
  std::vector<std::vector<FileLocation>> all;
  for (const stream::Source& source : sources) {
    std::vector<FileLocation>& files = all.emplace_back();
    for (const std::string& pattern : source.patterns) {
      if (is_url(pattern)) {
        for (ListedFile& file : *next_remote++) files.push_back(std::move(file.location));
      } else {
        std::ranges::move(*next_local++, std::back_inserter(files));
      }
    }
  }
  return all;
}

std::vector<FileLocation> expand(std::vector<std::string> patterns, Kinds kinds,
                                 const Session& session) {
  return std::move(expand(std::array{stream::Source{std::move(patterns)}}, kinds, session, {})[0]);
}

FileLocation locate(const std::string& name, const Session& session) {
  if (is_url(name))
    return fetched({{{.patterns = {name}}}, Storage::Match::kExact}, session)[0][0].location;
  return name == kStandardStream ? standard_input() : FileLocation{name, name};
}

bool is_hdf5(const FileLocation& file) {
  return has_hdf5_extension(file.name) || formats::starts_like_hdf5(*local_files().open(file));
}

PositionFile open_input(const FileLocation& location, const formats::Interpretation& interpretation,
                        const formats::Needs& needs) {
  PositionFile file = PositionFile::examine_local(location, interpretation);
  if (file.is_empty()) return file;
  file.require(needs);
  positions::FileReader(file).check_labels();
  return file;
}

std::vector<PositionFile> open_all(std::span<const FileLocation> files,
                                   const formats::Interpretation& interpretation,
                                   const formats::Needs& needs, const Session& session) {
  std::vector<PositionFile> inputs;
  session.terminal.begin("opening");
  map_in_order(
      session.workers, files.size(),
      [&](size_t i) { return open_input(files[i], interpretation, needs); },
      [&](size_t i, PositionFile input) {
        session.terminal.advance(static_cast<double>(i) / static_cast<double>(files.size()));
        if (input.is_empty()) {
          session.terminal.warn(input.location.name + ": the file is empty");
        } else {
          inputs.push_back(std::move(input));
        }
      });
  return inputs;
}

}  // namespace sparsefeed::offline
