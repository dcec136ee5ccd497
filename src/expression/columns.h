#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/array.h"
#include "chess/record.h"

namespace sparsefeed::expression {

class Expression;

// The arrays of the user's own that a batch has. Copies share the expressions.
class Columns {
 public:
  static constexpr size_t kMostColumns = 64;
  static constexpr size_t kLongestName = 64;

  struct Column {
    std::string name;
    std::shared_ptr<const Expression> expression;
  };

  // Throws for a bad name or expression, and past the limit.
  void add(const std::string& name, std::string text);

  const std::vector<Column>& list() const { return list_; }

  bool names_source() const;

  // Equal for columns that give the same arrays.
  std::string key() const;

  // One array for each, called "columns/NAME". Throws if a record lacks a field that one needs.
  // Without `sources`, all are of source 0.
  Arrays build(std::span<const chess::Record* const> records,
               std::span<const uint8_t> sources = {}) const;

 private:
  std::vector<Column> list_;
};

}  // namespace sparsefeed::expression
