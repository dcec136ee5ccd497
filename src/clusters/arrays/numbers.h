// Arithmetic on arrays of whatever type a file happened to use.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/array.h"

namespace sparsefeed::clusters {

constexpr bool is_integer(DType dtype) { return dtype < DType::kFloat16; }

struct Extremes {
  int64_t min = 0;
  int64_t max = -1;  // so that max + 1 is 0 for an empty array
};

Extremes extremes_of(const Array& integers);

// Throws unless every value is in [0, bound).
void check_range(const Array& integers, size_t bound, const std::string& place);

// The first of uint8, int16, int32 and int64 that holds both extremes.
DType narrowest_type(Extremes extremes);
Array narrowed(const Array& integers);

// A type that holds the values of both, which must be two integers or two floats.
DType common_type(DType first, DType second);

// Converts integers to one of the four types above, floats to wider floats. The same type costs no
// copy.
Array convert(const Array& array, DType dtype);

// Writes each value plus `shift` to `out`, from element `offset` on. Its type must hold them.
void copy_shifted(const Array& integers, int64_t shift, Array& out, size_t offset);

float half_to_float(uint16_t half);

Array int64_array(std::span<const int64_t> values);
std::vector<int64_t> int64_values(const Array& integers);

// Text such as "float32 [100, 3]".
std::string type_and_shape(DType dtype, const Array::Shape& shape);

}  // namespace sparsefeed::clusters
