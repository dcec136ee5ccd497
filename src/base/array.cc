#include "base/array.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "base/buffer_pool.h"

namespace sparsefeed {
namespace {

struct DTypeFacts {
  std::string_view name;
  size_t size;
};

constexpr std::array<DTypeFacts, 11> kDTypes = {{{"uint8", 1},
                                                 {"int8", 1},
                                                 {"uint16", 2},
                                                 {"int16", 2},
                                                 {"uint32", 4},
                                                 {"int32", 4},
                                                 {"uint64", 8},
                                                 {"int64", 8},
                                                 {"float16", 2},
                                                 {"float32", 4},
                                                 {"float64", 8}}};

}  // namespace

size_t size_of(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].size; }

std::string_view to_string(DType dtype) { return kDTypes[static_cast<size_t>(dtype)].name; }

Array::Array(DType dtype, Shape shape)
    : dtype_(dtype),
      shape_(std::move(shape)),
      data_(allocate_buffer(element_count() * size_of(dtype))) {}

size_t Array::element_count() const {
  return std::accumulate(shape_.begin(), shape_.end(), size_t{1}, std::multiplies<>());
}

size_t Array::row_bytes() const {
  if (shape_.empty()) return size_of(dtype_);
  return std::accumulate(shape_.begin() + 1, shape_.end(), size_of(dtype_), std::multiplies<>());
}

void Array::truncate(size_t rows) {
  assert(!shape_.empty() && rows <= shape_[0]);
  shape_[0] = rows;
}

Array Array::slice(size_t first, size_t count) const {
  assert(!shape_.empty() && first + count <= shape_[0]);
  Array part = *this;
  part.shape_[0] = count;
  part.data_ = {data_, static_cast<uint8_t*>(data_.get()) + first * row_bytes()};
  return part;
}

Array Array::row(size_t number) const {
  Array part = slice(number, 1);
  part.shape_.erase(part.shape_.begin());
  return part;
}

std::optional<Array> Array::rejoin(std::span<const Array> parts) {
  if (parts.empty() || parts[0].shape_.empty()) return std::nullopt;
  Array whole = parts[0];
  for (const Array& part : parts.subspan(1)) {
    const bool follows =
        !part.data_.owner_before(whole.data_) && !whole.data_.owner_before(part.data_) &&
        part.bytes().data() == std::to_address(whole.bytes().end()) &&
        part.dtype_ == whole.dtype_ && part.shape_.size() == whole.shape_.size() &&
        std::equal(part.shape_.begin() + 1, part.shape_.end(), whole.shape_.begin() + 1);
    if (!follows) return std::nullopt;
    whole.shape_[0] += part.shape_[0];
  }
  return whole;
}

}  // namespace sparsefeed
