// Binpack movetext and the filter's draws, for one position per lane. V is a lane type and N its
// Numbers; include this inside their target region.
#pragma once

#include "chess/lanes/bits.h"

namespace sparsefeed::formats::binpack {

namespace lanes = chess::lanes;

// Movetext, with the next bit at the top of `bits`.
template <class V>
struct BitReader {
  using N = typename V::Numbers;

  // `position` counts bits from address 0.
  static BitReader at(V position) {
    return {lanes::mirror_ranks(V::load_from(position >> 3)) << (position & V(7)), V(0)};
  }

  // Reads an index into a list of that many options.
  V take_index(V options) {
    const V width = width_of(options);
    const V index = bits >> (V(64) - width);
    bits = bits << width;
    taken = taken + width;
    return index;
  }

  // Reads up to four groups of a continuation bit and a digit, and unfolds the number.
  // It must be the last read.
  N take_score_difference(typename N::Mask& too_long) {
    const N groups = narrow(bits) >> 12;
    const N stops = ~groups & N(0x84210);
    const auto second = stops < N(0x80000);
    const auto third = stops < N(0x4000);
    const auto fourth = stops < N(0x200);
    too_long = stops == N(0);
    taken = taken + V(select(fourth, N(20), select(third, N(15), select(second, N(10), N(5)))));
    const N folded = (groups >> 15 & N(0xf)) | when(second, groups >> 6 & N(0xf0)) |
                     when(third, groups << 3 & N(0xf00)) | when(fourth, groups << 12 & N(0xf000));
    return folded >> 1 ^ (N(0) - (folded & N(1)));
  }

  V bits;
  V taken;
};

// The 32 bits from which filter::draw takes its own.
template <class N>
N random_bits(N key_low, N key_high, N ordinal) {
  N x = key_low + ordinal * N(filter::kDrawStep);
  x = (x ^ x >> 16) * N(filter::kDrawFirstFactor) ^ key_high;
  return (x ^ x >> 15) * N(filter::kDrawSecondFactor);
}

}  // namespace sparsefeed::formats::binpack
