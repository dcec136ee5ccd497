#include "program.h"

#include <dlfcn.h>

#include <filesystem>

#include "environment.h"

namespace sparsefeed::nnue {

std::string find_program() {
  namespace fs = std::filesystem;
  if (std::string named = variable("SPARSEFEED_BIN"); !named.empty()) return named;
  std::error_code ignored;
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&find_program), &self);
  // A generation's folder is in lib when built, and in lib/sparsefeed when installed.
  fs::path lib = fs::canonical(self.dli_fname, ignored).parent_path().parent_path();
  if (lib.filename() == "sparsefeed") lib = lib.parent_path();
  const fs::path beside = lib.parent_path() / "bin/sparsefeed";
  // The second is for a library that was copied out of the build folder.
  for (const fs::path& program : {beside, fs::path(SPARSEFEED_BUILT_PROGRAM)}) {
    if (program.is_absolute() && fs::is_regular_file(program, ignored)) return program;
  }
  return "sparsefeed";
}

}  // namespace sparsefeed::nnue
