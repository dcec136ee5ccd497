// The rules of binpack movetext and of piece movement, for one position per lane: no branches and
// no tables in memory. V is a lane type; include this inside its target region.
#pragma once

namespace sparsefeed::formats::binpack::lanes {

inline constexpr uint64_t kEachByte = 0x0101010101010101;

template <class V>
V repeat_low_byte(V value) {
  return look_up(value, V::table(0, 8 * kEachByte));
}

// Mirrors a bitboard's ranks.
template <class V>
V reverse_bytes(V value) {
  return look_up(value, V::table(0x0001020304050607, 0x08090a0b0c0d0e0f));
}

// Left for a positive count, right for a negative one.
template <class V>
V shift(V value, V count) {
  return value << count | value >> (V(0) - count);
}

// A table of 32 bytes, looked up by a number below 32.
template <class V>
struct ByteTable {
  explicit ByteTable(const std::array<uint8_t, 32>& bytes) {
    const auto words = std::bit_cast<std::array<uint64_t, 4>>(bytes);
    low = V::table(words[0], words[1]);
    high = V::table(words[2], words[3]);
  }

  // Both offsets set the top bit of every byte that should give 0.
  V operator[](V i) const {
    return look_up(low, i + V(0x8080808080808070)) | look_up(high, i + V(0x81818181818181f0));
  }

  V low;
  V high;
};

template <class V>
V count_per_byte(V bits) {
  const V counts = V::table(0x0302020102010100, 0x0403030203020201);
  const V nibble = 15 * kEachByte;
  return look_up(counts, bits & nibble) + look_up(counts, bits >> 4 & nibble);
}

// A set of squares, counted so that its n-th member can be found.
template <class V>
struct CountedSquares {
  explicit CountedSquares(V set) : squares(set), per_rank(count_per_byte(set)) {}

  V size() const { return sum_bytes(per_rank); }

  // Finds the rank from the running totals, then the file from the totals within that rank.
  V nth(V n) const {
    V totals = per_rank + (per_rank << 8);
    totals = totals + (totals << 16);
    totals = totals + (totals << 32);
    const V limits = repeat_low_byte(n);
    const V rank_start = sum_bytes(where_bytes_at_most(totals, limits, V(8 * kEachByte)));
    const V before = sum_bytes(where_bytes_at_most(totals, limits, per_rank));
    const V in_rank =
        count_per_byte(repeat_low_byte(squares >> rank_start) & V(0xff7f3f1f0f070301));
    return rank_start +
           sum_bytes(where_bytes_at_most(in_rank, repeat_low_byte(n - before), V(kEachByte)));
  }

  V squares;
  V per_rank;
};

// Movetext, with the next bit at the top of `bits`.
template <class V>
struct BitReader {
  // `position` counts bits from address 0.
  static BitReader at(V position) {
    return {reverse_bytes(V::load_from(position >> 3)) << (position & V(7)), position};
  }

  // Reads an index into a list of that many options. Its width is the number of powers of two
  // below that.
  V take_index(V options) {
    const V width = sum_bytes(
        where_bytes_at_most(V(0x7f7f7f1109050302), repeat_low_byte(options), V(kEachByte)));
    const V index = bits >> (V(64) - width);
    bits = bits << width;
    position = position + width;
    return index;
  }

  // Reads up to four groups of a continuation bit and a digit, and unfolds the number.
  // It must be the last read.
  V take_score_difference(typename V::Mask& too_long) {
    const V groups = bits >> 44;
    const V stops = ~groups & V(0x84210);
    const auto second = stops < V(0x80000);
    const auto third = stops < V(0x4000);
    const auto fourth = stops < V(0x200);
    too_long = stops == V(0);
    position = position + V(5) + when(second, V(5)) + when(third, V(5)) + when(fourth, V(5));
    const V folded = (groups >> 15 & V(0xf)) | when(second, groups >> 6 & V(0xf0)) |
                     when(third, groups << 3 & V(0xf00)) | when(fourth, groups << 12 & V(0xf000));
    return folded >> 1 ^ (V(0) - (folded & V(1)));
  }

  V bits;
  V position;
};

// Subtracting the slider from the blockers flips every square up to the first one above it.
// Mirrored, the same finds the first one below. `line` must leave out the slider.
template <class V>
V line_attacks(V slider, V line, V occupied) {
  const V blockers = occupied & line;
  return ((blockers - slider) ^ reverse_bytes(reverse_bytes(blockers) - reverse_bytes(slider))) &
         line;
}

// Mirroring ranks does not turn a rank around, so here the blocker below is looked for.
template <class V>
V rank_attacks(V file, V rank_start, V occupied) {
  const V slider = V(1) << file;
  const V blockers = occupied >> rank_start;
  const V below = blockers & (slider - V(1));
  const V above = blockers ^ below ^ slider;
  return ((above ^ (above - highest_bit_of_byte(below | V(1)))) & V(0xff)) << rank_start;
}

template <class V>
V straight_attacks(V square, V occupied) {
  const V slider = V(1) << square;
  const V file = square & V(7);
  return line_attacks(slider, V(chess::kFileA) << file ^ slider, occupied) |
         rank_attacks(file, square & V(56), occupied);
}

template <class V>
V diagonal_attacks(V square, V occupied) {
  const V slider = V(1) << square;
  const V rank_start = square & V(56);
  const V file_start = (square & V(7)) << 3;
  const V rising = shift(V(0x8040201008040201), rank_start - file_start);
  const V falling = shift(V(0x0102040810204080), rank_start + file_start - V(56));
  return line_attacks(slider, rising ^ slider, occupied) |
         line_attacks(slider, falling ^ slider, occupied);
}

// Steps are given as seen from c3, which is far enough from the edges for all of them.
inline constexpr chess::Square kStepOrigin = chess::make_square(2, 2);

// Moves the steps to `square`, and drops the ones that wrapped around the board.
template <class V>
V step_attacks(V square, V steps) {
  const V nearby_files = look_up(V::table(0xe0f0f87c3e1f0f07, 0), repeat_low_byte(square & V(7)));
  return shift(steps, square - V(index(kStepOrigin))) & nearby_files;
}

// The bits of filter::draw.
template <class V>
V draw(V key, V ordinal) {
  const V low = 0xffffffff;
  V x = (key + multiply32(ordinal, V(filter::kDrawStep))) & low;
  x = (multiply32(x ^ x >> 16, V(filter::kDrawFirstFactor)) & low) ^ key >> 32;
  return (multiply32(x ^ x >> 15, V(filter::kDrawSecondFactor)) & low) >> 1;
}

}  // namespace sparsefeed::formats::binpack::lanes
