// The rules that a user writes. They work alone, or on top of a convention's.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "chess/fields.h"

namespace sparsefeed::expression {
class Expression;
}  // namespace sparsefeed::expression

namespace sparsefeed::filter {

template <class T>
using ByPieceCount = std::array<T, 33>;

// Brings the piece counts toward a target.
struct Balance {
  static constexpr double kDefaultFactor = 0.5;

  // Throws for numbers that it does not take.
  static Balance of(std::span<const double> target, double factor);

  ByPieceCount<double> target{};
  double factor = kDefaultFactor;
};

using Keep = std::shared_ptr<const expression::Expression>;

// Throws an Error that shows the place.
Keep parse_keep(std::string text);

struct OwnRules {
  bool empty() const { return !keep && !balance; }
  chess::Fields needs() const;
  bool names_placeholders() const;
  bool names_source() const;

  // As Settings::describe.
  std::map<std::string, std::string> describe() const;

  Keep keep;
  std::optional<Balance> balance;
};

}  // namespace sparsefeed::filter
