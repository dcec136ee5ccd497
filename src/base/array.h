#pragma once

#include <cassert>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace sparsefeed {

enum class DType : uint8_t {
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kUint64,
  kInt64,
  kFloat16,
  kFloat32,
  kFloat64,
};

size_t size_of(DType dtype);

// NumPy's name for it, such as "uint16".
std::string_view to_string(DType dtype);

template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::kFloat32 : DType::kFloat64;
  if (sizeof(T) == 1) return kSigned ? DType::kInt8 : DType::kUint8;
  if (sizeof(T) == 2) return kSigned ? DType::kInt16 : DType::kUint16;
  if (sizeof(T) == 4) return kSigned ? DType::kInt32 : DType::kUint32;
  return kSigned ? DType::kInt64 : DType::kUint64;
}

// A typed, row-major block of numbers. Copies share the bytes, so fill an array before sharing it.
class Array {
 public:
  using Shape = std::vector<size_t>;

  Array() = default;
  // The contents start out undefined.
  Array(DType dtype, Shape shape);

  template <class T>
  static Array of(Shape shape) {
    return {dtype_of<T>(), std::move(shape)};
  }

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  size_t element_count() const;
  // Along the first axis. A scalar is one row.
  size_t rows() const { return shape_.empty() ? 1 : shape_[0]; }
  size_t row_bytes() const;

  std::span<uint8_t> bytes() { return view<uint8_t>(); }
  std::span<const uint8_t> bytes() const { return view<const uint8_t>(); }

  template <class T>
  std::span<T> values() {
    assert(dtype_of<T>() == dtype_);
    return view<T>();
  }
  template <class T>
  std::span<const T> values() const {
    assert(dtype_of<T>() == dtype_);
    return view<const T>();
  }

  // Keeps the first `rows` along the first axis, for results whose size only had a bound.
  void truncate(size_t rows);

  // These share the bytes: `count` rows from `first` on, and one row without the first axis.
  Array slice(size_t first, size_t count) const;
  Array row(size_t number) const;
  // The inverse of slicing. None unless the parts are slices of one array, each after the last.
  static std::optional<Array> rejoin(std::span<const Array> parts);

 private:
  template <class T>
  std::span<T> view() const {
    return {static_cast<T*>(data_.get()), element_count() * size_of(dtype_) / sizeof(T)};
  }

  DType dtype_ = DType::kUint8;
  Shape shape_ = {0};
  std::shared_ptr<void> data_;
};

struct NamedArray {
  std::string name;
  Array array;
};

// What every batch is by the time it reaches the wire.
using Arrays = std::vector<NamedArray>;

}  // namespace sparsefeed
