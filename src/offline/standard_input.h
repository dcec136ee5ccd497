#pragma once

#include "storage/file.h"

namespace sparsefeed::offline {

// What "-" names. The commands sample a file and read it more than once, so a pipe is first copied
// to a file without a name under TMPDIR, which lasts as long as the process.
FileLocation standard_input();

}  // namespace sparsefeed::offline
