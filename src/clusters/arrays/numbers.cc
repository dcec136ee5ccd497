#include "clusters/arrays/numbers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "clusters/arrays/loops.h"

namespace sparsefeed::clusters {
namespace {

template <class Visitor>
auto visit_integers(const Array& array, const Visitor& visitor) {
  switch (array.dtype()) {
    case DType::kUint8:
      return visitor(array.values<uint8_t>());
    case DType::kInt8:
      return visitor(array.values<int8_t>());
    case DType::kUint16:
      return visitor(array.values<uint16_t>());
    case DType::kInt16:
      return visitor(array.values<int16_t>());
    case DType::kUint32:
      return visitor(array.values<uint32_t>());
    case DType::kInt32:
      return visitor(array.values<int32_t>());
    case DType::kUint64:
    case DType::kInt64:
      // A uint64 too large for int64 reads as negative, which no range check lets through.
      return visitor(
          std::span(reinterpret_cast<const int64_t*>(array.bytes().data()), array.element_count()));
    default:
      fail(ErrorKind::kInternal, "{} is not an integer type", to_string(array.dtype()));
  }
}

template <class Out>
void copy_shifted_to(const Array& integers, int64_t shift, Out* out) {
  // Unsigned, so that hostile values wrap and do not overflow.
  using Bits = std::make_unsigned_t<Out>;
  visit_integers(integers, [&](auto values) {
    run_loop(values.size(), [=] {
      std::ranges::transform(values, out, [shift](auto value) {
        return static_cast<Out>(static_cast<Bits>(value) + static_cast<Bits>(shift));
      });
    });
  });
}

template <class T>
bool holds(Extremes extremes) {
  return std::in_range<T>(extremes.min) && std::in_range<T>(extremes.max);
}

size_t signed_size(DType dtype) {
  const bool is_unsigned =
      dtype == DType::kUint8 || dtype == DType::kUint16 || dtype == DType::kUint32;
  return size_of(dtype) * (is_unsigned ? 2 : 1);
}

Array widen_floats(const Array& floats, DType dtype) {
  Array wider(floats.dtype() == DType::kFloat16 ? DType::kFloat32 : DType::kFloat64,
              floats.shape());
  if (floats.dtype() == DType::kFloat16) {
    const std::span halves(reinterpret_cast<const uint16_t*>(floats.bytes().data()),
                           floats.element_count());
    std::ranges::transform(halves, wider.values<float>().begin(), half_to_float);
  } else {
    run_loop(floats.element_count(), [from = floats.values<float>(), to = wider.values<double>()] {
      std::ranges::copy(from, to.begin());
    });
  }
  return convert(wider, dtype);
}

}  // namespace

Extremes extremes_of(const Array& integers) {
  return visit_integers(integers, [](auto values) {
    if (values.empty()) return Extremes{};
    return run_loop(values.size(), [values] {
      auto min = values[0];
      auto max = values[0];
      for (const auto value : values) {
        min = std::min(min, value);
        max = std::max(max, value);
      }
      return Extremes{min, max};
    });
  });
}

void check_range(const Array& integers, size_t bound, const std::string& place) {
  const auto [min, max] = extremes_of(integers);
  if (min < 0 || std::cmp_greater_equal(max, bound)) {
    fail(ErrorKind::kDamaged, "{} holds {}, outside the range [0, {})", place, min < 0 ? min : max,
         bound);
  }
}

DType narrowest_type(Extremes extremes) {
  if (extremes.max < extremes.min || holds<uint8_t>(extremes)) return DType::kUint8;
  if (holds<int16_t>(extremes)) return DType::kInt16;
  return holds<int32_t>(extremes) ? DType::kInt32 : DType::kInt64;
}

Array narrowed(const Array& integers) {
  return convert(integers, narrowest_type(extremes_of(integers)));
}

DType common_type(DType first, DType second) {
  if (first == second || !is_integer(first)) return std::max(first, second);
  const size_t size = std::max(signed_size(first), signed_size(second));
  if (size <= 2) return DType::kInt16;
  return size == 4 ? DType::kInt32 : DType::kInt64;
}

Array convert(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  if (!is_integer(dtype)) return widen_floats(array, dtype);
  Array result(dtype, array.shape());
  copy_shifted(array, 0, result, 0);
  return result;
}

void copy_shifted(const Array& integers, int64_t shift, Array& out, size_t offset) {
  if (out.dtype() == DType::kUint8) {
    copy_shifted_to(integers, shift, out.values<uint8_t>().data() + offset);
  } else if (out.dtype() == DType::kInt16) {
    copy_shifted_to(integers, shift, out.values<int16_t>().data() + offset);
  } else if (out.dtype() == DType::kInt32) {
    copy_shifted_to(integers, shift, out.values<int32_t>().data() + offset);
  } else {
    copy_shifted_to(integers, shift, out.values<int64_t>().data() + offset);
  }
}

float half_to_float(uint16_t half) {
  const uint32_t exponent = (half >> 10) & 0x1f;
  const uint32_t fraction = half & 0x3ff;
  // The exponent's bias grows from 15 to 127; infinities and NaNs keep all its bits set.
  const uint32_t wide_exponent = exponent == 0x1f ? 0xff : exponent + 112;
  const float magnitude = exponent == 0
                              ? static_cast<float>(fraction) * 0x1p-24F
                              : std::bit_cast<float>((wide_exponent << 23) | (fraction << 13));
  return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

Array int64_array(std::span<const int64_t> values) {
  Array array = Array::of<int64_t>({values.size()});
  std::ranges::copy(values, array.values<int64_t>().begin());
  return array;
}

std::vector<int64_t> int64_values(const Array& integers) {
  std::vector<int64_t> values(integers.element_count());
  copy_shifted_to(integers, 0, values.data());
  return values;
}

std::string type_and_shape(DType dtype, const Array::Shape& shape) {
  return fmt::format("{} [{}]", to_string(dtype), fmt::join(shape, ", "));
}

}  // namespace sparsefeed::clusters
