#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace sparsefeed::expression {

// An expression as the user wrote it.
struct SourceText {
  // Throws "subject: problem", and below that the line with a caret under byte `at`.
  [[noreturn]] void refuse(size_t at, std::string_view problem,
                           ErrorKind kind = ErrorKind::kInvalidArgument) const;

  std::string subject;  // "keep", or "the column 'target'"
  std::string text;
};

}  // namespace sparsefeed::expression
