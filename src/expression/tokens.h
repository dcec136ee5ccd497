#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expression/source_text.h"

namespace sparsefeed::expression {

struct Token {
  enum class Kind : uint8_t { kWhole, kReal, kString, kName, kSymbol, kEnd };

  // Keywords are symbols too.
  bool is(std::string_view symbol) const { return kind == Kind::kSymbol && text == symbol; }

  Kind kind = Kind::kEnd;
  std::string_view text;  // a string's is without its quotes
  uint32_t at = 0;
  uint64_t whole = 0;
  double real = 0;
};

// They point into `source`, and the last is of kind kEnd. Line ends and comments count as spaces.
std::vector<Token> split_into_tokens(const SourceText& source);

// The tokens on one line, with the usual spaces. Saved states hold this, so it must not change.
std::string standard_text(std::span<const Token> tokens);

}  // namespace sparsefeed::expression
