// Every format. docs/position-files.md says what each holds.
#pragma once

#include "formats/format.h"

namespace sparsefeed::formats {

// clang-format off
namespace binpack { const Format& format(); }
namespace bin { const Format& format(); }
namespace plain { const Format& format(); }
namespace bullet { const Format& format(); }
namespace bullet_text { const Format& format(); }
namespace marlin { const Format& format(); }
namespace viri { const Format& format(); }
namespace epd { const Format& format(); }
namespace pgn { const Format& format(); }
namespace table { const Format& format(); }
namespace lichess_eval { const Format& format(); }
namespace monty { const Format& format(); }
// clang-format on

}  // namespace sparsefeed::formats
