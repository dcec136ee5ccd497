#include "installation.h"

#include <dlfcn.h>

#include <filesystem>

#include "environment.h"

namespace sparsefeed::nnue {
namespace {

namespace fs = std::filesystem;

// As the trainer named it, which may be a link.
fs::path loaded_library() {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&find_program), &self);
  std::error_code ignored;
  return fs::absolute(self.dli_fname, ignored);
}

// Found while the library loads, for the trainer may change its folder later. It is never
// destroyed.
const fs::path& library = *new fs::path(loaded_library());

}  // namespace

std::string features_file() {
  if (std::string named = variable("SPARSEFEED_FEATURES"); !named.empty()) return named;
  const fs::path installed = library.parent_path() / "sparsefeed-features.link";
  std::error_code absent;
  return fs::is_symlink(installed, absent) ? fs::read_symlink(installed) : "";
}

std::string find_program() {
  if (std::string named = variable("SPARSEFEED_BIN"); !named.empty()) return named;
  std::error_code ignored;
  // A generation's folder is in lib when built, and in lib/sparsefeed when installed.
  fs::path lib = fs::canonical(library, ignored).parent_path().parent_path();
  if (lib.filename() == "sparsefeed") lib = lib.parent_path();
  const fs::path beside = lib.parent_path() / "bin/sparsefeed";
  // The second is for a library that was copied out of the build folder.
  for (const fs::path& program : {beside, fs::path(SPARSEFEED_BUILT_PROGRAM)}) {
    if (program.is_absolute() && fs::is_regular_file(program, ignored)) return program;
  }
  return "sparsefeed";
}

}  // namespace sparsefeed::nnue
