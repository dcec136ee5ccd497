// What training data attaches to a position. Not every format, or every entry, has all of it.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace sparsefeed::chess {

enum class Field : uint8_t { kMove, kScore, kPly, kResult };

inline constexpr std::array kEveryField = {Field::kMove, Field::kScore, Field::kPly,
                                           Field::kResult};

constexpr int index(Field field) { return static_cast<int>(field); }

constexpr std::string_view to_string(Field field) {
  return std::array{"move", "score", "ply", "result"}[index(field)];
}

// A set of them.
class Fields {
 public:
  constexpr Fields() = default;
  constexpr Fields(std::initializer_list<Field> fields) {
    for (const Field field : fields) add(field);
  }

  static constexpr Fields from_bits(unsigned bits) {
    Fields fields;
    fields.bits_ = bits & 15;
    return fields;
  }
  static constexpr Fields all() { return from_bits(15); }

  constexpr unsigned bits() const { return bits_; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr bool has(Field field) const { return (bits_ >> index(field) & 1) != 0; }
  constexpr void add(Field field) { bits_ |= static_cast<uint8_t>(1 << index(field)); }
  constexpr void remove(Field field) { bits_ &= static_cast<uint8_t>(~(1 << index(field))); }

  constexpr Fields operator|(Fields other) const { return from_bits(bits() | other.bits()); }
  constexpr Fields operator&(Fields other) const { return from_bits(bits() & other.bits()); }
  constexpr Fields operator~() const { return from_bits(~bits()); }
  constexpr bool operator==(const Fields&) const = default;

 private:
  uint8_t bits_ = 0;
};

}  // namespace sparsefeed::chess
