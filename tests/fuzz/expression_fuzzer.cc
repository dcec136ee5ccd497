// A libFuzzer target for expressions. The input is the text, of which any byte from 0xc0 on stands
// for a small random expression. A text must be refused with an Error, or do the same at every CPU
// level, stay within its ranges, and keep its standard text when that is read again.
//
//   expression_fuzzer CORPUS_FOLDER [libFuzzer's flags]

#include <optional>
#include <span>

#include "support/expressions.h"

namespace sparsefeed::expression {
namespace {

void run(std::span<const uint8_t> input) {
  std::string text;
  for (const uint8_t byte : input.subspan(1)) {
    Random random(byte + 256 * input[0]);
    const bool expands = byte >= 0xc0 && input[0] % 4 != 0;
    text += expands ? test::random_expression(random, byte % 3)
                    : std::string(1, static_cast<char>(byte));
  }
  const Use use = input[0] < 128 ? Use::kChance : Use::kColumn;
  std::optional<Expression> first;
  try {
    first.emplace(SourceText{"it", text}, use);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) std::abort();
    return;
  }
  if (!test::disagreement_over(*first).empty()) std::abort();
  if (use == Use::kChance && first->terms().size() != first->program().gates.size() + 1)
    std::abort();
  const std::string& standard = first->standard_text();
  if (standard.size() > Expression::kLongestText) return;
  if (Expression({"it", standard}, use).standard_text() != standard) std::abort();
}

}  // namespace
}  // namespace sparsefeed::expression

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) sparsefeed::expression::run({data, size});
  return 0;
}
