// Two kits of the same bit operations, for code that is compiled once with each.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "chess/bitboard.h"

namespace sparsefeed::chess {

using Boards = std::array<Bitboard, 4>;
// Bit i of a plane belongs to the i-th lowest occupied square, of at most 32.
using Planes = std::array<uint32_t, 4>;
using Nibbles = std::array<uint64_t, 2>;

struct PortableKit {
  static Planes extract(const Boards& boards, Bitboard occupied) {
    Planes planes{};
    for (int piece = 0; occupied != 0; ++piece) {
      const int square = index(pop_lowest(occupied));
      for (size_t i = 0; i < planes.size(); ++i)
        planes[i] |= static_cast<uint32_t>(boards[i] >> square & 1) << piece;
    }
    return planes;
  }

  static Boards deposit(const Planes& planes, Bitboard occupied) {
    Boards boards{};
    for (int piece = 0; occupied != 0; ++piece) {
      const int square = index(pop_lowest(occupied));
      for (size_t i = 0; i < planes.size(); ++i)
        boards[i] |= Bitboard{planes[i] >> piece & 1} << square;
    }
    return boards;
  }

  // Plane i has bit i of each nibble.
  static Planes split(const Nibbles& nibbles) {
    const auto every_fourth_bit = [](uint64_t word) {
      word &= 0x1111111111111111;
      word = (word | word >> 3) & 0x0303030303030303;
      word = (word | word >> 6) & 0x000f000f000f000f;
      return static_cast<uint32_t>(word * 0x0001001001001000 >> 48);
    };
    Planes planes;
    for (size_t i = 0; i < planes.size(); ++i)
      planes[i] = every_fourth_bit(nibbles[0] >> i) | every_fourth_bit(nibbles[1] >> i) << 16;
    return planes;
  }

  // The inverse of `split`.
  static Nibbles join(const Planes& planes) {
    const auto to_every_fourth_bit = [](uint64_t word) {
      word = (word | word << 24) & 0x000000ff000000ff;
      word = (word | word << 12) & 0x000f000f000f000f;
      word = (word | word << 6) & 0x0303030303030303;
      return (word | word << 3) & 0x1111111111111111;
    };
    Nibbles nibbles{};
    for (size_t i = 0; i < planes.size(); ++i) {
      nibbles[0] |= to_every_fourth_bit(planes[i] & 0xffff) << i;
      nibbles[1] |= to_every_fourth_bit(planes[i] >> 16) << i;
    }
    return nibbles;
  }
};

#ifdef __x86_64__
// For code at the AVX2 level. The builtins spare every user of this header <immintrin.h>.
struct Bmi2Kit {
  [[gnu::target("bmi2")]] static Planes extract(const Boards& boards, Bitboard occupied) {
    Planes planes;
    for (size_t i = 0; i < planes.size(); ++i)
      planes[i] = static_cast<uint32_t>(__builtin_ia32_pext_di(boards[i], occupied));
    return planes;
  }

  [[gnu::target("bmi2")]] static Boards deposit(const Planes& planes, Bitboard occupied) {
    Boards boards;
    for (size_t i = 0; i < planes.size(); ++i)
      boards[i] = __builtin_ia32_pdep_di(planes[i], occupied);
    return boards;
  }

  // Each nibble gets a byte, whose top bit the CPU can collect.
  [[gnu::target("avx2")]] static Planes split(const Nibbles& nibbles) {
    using Pairs = uint8_t __attribute__((vector_size(16)));
    using Words = uint16_t __attribute__((vector_size(32)));
    using Bytes = char __attribute__((vector_size(32)));
    Pairs pairs;
    std::memcpy(&pairs, nibbles.data(), sizeof(pairs));
    Words words = __builtin_convertvector(pairs, Words);
    words |= words << 4;
    Planes planes;
    for (int i = 0; i < 4; ++i)
      planes[i] = __builtin_ia32_pmovmskb256(reinterpret_cast<Bytes>(words << (7 - i)));
    return planes;
  }

  [[gnu::target("bmi2")]] static Nibbles join(const Planes& planes) {
    Nibbles nibbles{};
    for (size_t i = 0; i < planes.size(); ++i) {
      nibbles[0] |= __builtin_ia32_pdep_di(planes[i], 0x1111111111111111U << i);
      nibbles[1] |= __builtin_ia32_pdep_di(planes[i] >> 16, 0x1111111111111111U << i);
    }
    return nibbles;
  }
};
#endif

}  // namespace sparsefeed::chess
