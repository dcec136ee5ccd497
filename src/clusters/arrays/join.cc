#include "clusters/arrays/join.h"

#include <algorithm>

#include "base/error.h"
#include "clusters/arrays/limits.h"
#include "clusters/arrays/numbers.h"

namespace sparsefeed::clusters {
namespace {

bool has_elements(const Array& array) { return array.element_count() != 0; }

Array::Shape at_least_1d(const Array& array) {
  return array.shape().empty() ? Array::Shape{1} : array.shape();
}

size_t axis_of(const Array::Shape& shape, const JoinRule& rule) {
  return rule.along_last_axis ? shape.size() - 1 : 0;
}

int64_t checked_sum(int64_t first, int64_t second, const std::string& key) {
  int64_t sum = 0;
  if (__builtin_add_overflow(first, second, &sum)) {
    fail(ErrorKind::kLimit, "cannot batch {}: shifting it would overflow int64", quote(key));
  }
  return sum;
}

void require_integers(const Array& part, const std::string& key) {
  if (!is_integer(part.dtype())) {
    fail(ErrorKind::kMismatch, "cannot batch {}: its name says to shift it, but it is {}",
         quote(key), to_string(part.dtype()));
  }
}

void check_fit(const Array& model, const Array& part, const JoinRule& rule,
               const std::string& key) {
  Array::Shape expected = at_least_1d(model);
  const Array::Shape shape = at_least_1d(part);
  expected[axis_of(expected, rule)] = shape[axis_of(shape, rule)];
  if (shape != expected || is_integer(model.dtype()) != is_integer(part.dtype())) {
    fail(ErrorKind::kMismatch, "cannot batch {}: it is {} in one element and {} in another",
         quote(key), type_and_shape(model.dtype(), model.shape()),
         type_and_shape(part.dtype(), part.shape()));
  }
}

DType shifted_type(std::span<const Array> parts, const JoinRule& rule, const std::string& key) {
  DType dtype = DType::kInt32;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!has_elements(parts[i])) continue;
    require_integers(parts[i], key);
    const auto [min, max] = rule.extremes.empty() ? extremes_of(parts[i]) : rule.extremes[i];
    const Extremes shifted{std::min(min, checked_sum(min, rule.shifts[i], key)),
                           checked_sum(max, rule.shifts[i], key)};
    dtype = common_type(dtype, narrowest_type(shifted));
  }
  return dtype;
}

Array shifted_except_negatives(const Array& part, int64_t shift, DType dtype) {
  std::vector<int64_t> values = int64_values(part);
  for (int64_t& value : values) value += value < 0 ? 0 : shift;
  return convert(int64_array(values), dtype);
}

}  // namespace

Array join(std::span<const Array> parts, const JoinRule& rule, const std::string& key) {
  if (rule.shifts.empty() && !rule.along_last_axis) {
    if (const std::optional<Array> whole = Array::rejoin(parts); whole && whole->rows() <= kMaxRows)
      return *whole;
  }
  const auto filled = std::ranges::find_if(parts, has_elements);
  const Array& model =
      filled != parts.end()
          ? *filled
          : *std::ranges::max_element(parts, {}, [](const Array& a) { return a.shape().size(); });
  const std::vector<int64_t> boundaries = join_boundaries(parts, rule);
  DType dtype = model.dtype();
  for (size_t i = 0; i < parts.size(); ++i) {
    if (has_elements(parts[i]) || boundaries[i] != boundaries[i + 1]) {
      check_fit(model, parts[i], rule, key);
      dtype = common_type(dtype, parts[i].dtype());
    }
  }
  if (!rule.shifts.empty()) dtype = shifted_type(parts, rule, key);

  Array::Shape shape = at_least_1d(model);
  const size_t length = shape[axis_of(shape, rule)] = boundaries.back();
  if (length > kMaxRows) {
    fail(ErrorKind::kLimit, "cannot batch {}: it would have more than {} entries", quote(key),
         kMaxRows);
  }
  Array result(dtype, shape);
  if (!has_elements(result)) return result;

  // The result is `lanes` runs of equal length, and each part gives a piece to every run.
  const size_t lanes = rule.along_last_axis ? result.element_count() / length : 1;
  const size_t run = result.element_count() / lanes;
  const size_t size = size_of(dtype);
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!has_elements(parts[i])) continue;
    const size_t offset = boundaries[i] * (run / length);
    Array part = parts[i];
    if (rule.shifts.empty()) {
      part = convert(part, dtype);
    } else if (rule.keeps_negatives) {
      part = shifted_except_negatives(part, rule.shifts[i], dtype);
    } else if (lanes == 1) {
      copy_shifted(part, rule.shifts[i], result, offset);
      continue;
    } else {
      part = Array(dtype, part.shape());
      copy_shifted(parts[i], rule.shifts[i], part, 0);
    }
    const size_t piece = part.bytes().size() / lanes;
    for (size_t lane = 0; lane < lanes; ++lane) {
      std::copy_n(part.bytes().data() + lane * piece, piece,
                  result.bytes().data() + (lane * run + offset) * size);
    }
  }
  return result;
}

std::vector<int64_t> join_boundaries(std::span<const Array> parts, const JoinRule& rule) {
  std::vector<int64_t> boundaries = {0};
  for (const Array& part : parts) {
    const Array::Shape shape = at_least_1d(part);
    boundaries.push_back(boundaries.back() + static_cast<int64_t>(shape[axis_of(shape, rule)]));
  }
  return boundaries;
}

JoinRule past_largest(std::span<const Array> parts, const std::string& key) {
  JoinRule rule;
  for (const Array& part : parts) {
    if (has_elements(part)) require_integers(part, key);
    int64_t shift = 0;
    if (!rule.shifts.empty())
      shift = checked_sum(rule.shifts.back(), checked_sum(rule.extremes.back().max, 1, key), key);
    rule.shifts.push_back(shift);
    rule.extremes.push_back(has_elements(part) ? extremes_of(part) : Extremes());
  }
  return rule;
}

}  // namespace sparsefeed::clusters
