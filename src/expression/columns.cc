#include "expression/columns.h"

#include <algorithm>

#include "expression/evaluator.h"
#include "expression/operations.h"

namespace sparsefeed::expression {
namespace {

void require_fields(const Expression& expression, std::span<const chess::Record> records) {
  const chess::Fields needs = expression.needs();
  for (const chess::Record& record : records) {
    const chess::Fields lacking = missing_in(record) & needs;
    if (lacking.empty()) continue;
    fail(ErrorKind::kMismatch,
         "{0} needs the {1}, but {2} has none; in a stream, give a fill for {1}, or leave such "
         "entries out with a keep that needs the {1} too",
         expression.source().subject,
         to_string(static_cast<chess::Field>(std::countr_zero(lacking.bits()))), describe(record));
  }
}

}  // namespace

void Columns::add(const std::string& name, std::string text) {
  if (list_.size() == kMostColumns)
    fail(ErrorKind::kLimit, "there are more than {} columns", kMostColumns);
  if (name.empty() || name.size() > kLongestName ||
      std::ranges::any_of(name, [](uint8_t byte) { return byte < ' '; })) {
    fail(ErrorKind::kInvalidArgument,
         "the column {}: a name must have 1 to {} bytes, and no control characters", quote(name),
         kLongestName);
  }
  if (std::ranges::count(list_, name, &Column::name) > 0)
    fail(ErrorKind::kInvalidArgument, "the column {} is given twice", quote(name));
  list_.push_back(
      {name, std::make_shared<Expression>(SourceText{"the column " + quote(name), std::move(text)},
                                          Use::kColumn)});
}

bool Columns::names_source() const {
  return std::ranges::any_of(
      list_, [](const Column& column) { return column.expression->names(Variable::kSource); });
}

std::string Columns::key() const {
  std::string key;
  for (const auto& [name, expression] : list_)
    key += fmt::format("\n{}\n{}", name, expression->standard_text());
  return key;
}

Arrays Columns::build(std::span<const chess::Record* const> records,
                      std::span<const uint8_t> sources) const {
  Arrays arrays;
  std::vector<Evaluator> evaluators;
  for (const auto& [name, expression] : list_) {
    const DType type = expression->is_real() ? DType::kFloat32 : DType::kInt64;
    arrays.push_back({"columns/" + name, Array(type, {records.size()})});
    evaluators.emplace_back(*expression);
  }
  std::array<chess::Record, 4 * Evaluator::kEntriesPerStep> gathered;
  std::array<Word, gathered.size()> words;
  for (size_t first = 0; first < records.size() && !list_.empty(); first += gathered.size()) {
    const size_t size = std::min(gathered.size(), records.size() - first);
    for (size_t i = 0; i < size; ++i) gathered[i] = *records[first + i];
    const Entries entries{std::span(gathered).first(size),
                          {},
                          sources.empty() ? sources : sources.subspan(first, size)};
    for (size_t column = 0; column < list_.size(); ++column) {
      require_fields(*list_[column].expression, entries.records);
      Array& array = arrays[column].array;
      if (!list_[column].expression->is_real()) {
        evaluators[column].run(entries, array.values<int64_t>().subspan(first));
        continue;
      }
      evaluators[column].run(entries, words);
      std::ranges::transform(std::span(words).first(size), &array.values<float>()[first],
                             [](Word word) { return static_cast<float>(to_real(word)); });
    }
  }
  return arrays;
}

}  // namespace sparsefeed::expression
