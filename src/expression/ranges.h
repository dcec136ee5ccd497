// Bounds on a step's results, for the entries whose results matter and that have no fault.
#pragma once

#include <limits>
#include <span>

#include "expression/program.h"

namespace sparsefeed::expression {

struct Range {
  bool is_point() const { return least == most; }
  bool holds(double value) const { return least <= value && value <= most; }

  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
};

// `earlier` has the ranges of the steps before it.
Range range_of(const Step& step, const Program& program, std::span<const Range> earlier);

}  // namespace sparsefeed::expression
