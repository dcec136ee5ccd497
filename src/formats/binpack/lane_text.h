// Binpack movetext, at one place per lane. Include it as chess/sliced/words.h says, and kernels.h
// before the region.
#pragma once

#include "chess/sliced/words.h"

namespace sparsefeed::formats::binpack {
namespace {

namespace sliced = chess::sliced;
using sliced::kLanes;
using sliced::Table;
using sliced::Words;

using TextStarts = std::array<const uint8_t*, kLanes>;

// Where a lane is in its text, with the 32 bits that follow.
struct TextPlace {
  void set(int lane, const uint8_t* start, unsigned first_bit) {
    const uint64_t bits = load_big_endian(start) << first_bit;
    byte.set(lane, 0);
    bit.set(lane, first_bit);
    head.set(lane, bits >> 48);
    tail.set(lane, bits >> 32);
  }

  void move_on(const TextPlace& from, Words bits, const TextStarts& starts) {
    static constexpr Table kFactors([](int n) { return n < 8 ? 1 << n : 0; });
    byte = from.byte + ((from.bit + bits) >> 3);
    bit = (from.bit + bits) & 7;
    const Words& offsets = reread(byte);
    const auto [first, second, third] =
        sliced::load_big_endian([&](int lane) { return starts[lane] + offsets[lane]; });
    const Words factor = kFactors[bit | 0x8000];
    head = first * factor | overflow_of(second, factor);
    tail = second * factor | overflow_of(third, factor);
  }

  Words byte, bit;
  Words head, tail;
};

// Reads one entry. Lanes cannot shift by counts of their own, so it multiplies.
class EntryReader {
 public:
  explicit EntryReader(const TextPlace& place) : place_(place), head_(place.head) {}

  // Reads an index into a list of up to 32 options.
  Words take_index(Words options) {
    // Numbers above 8 share a slot in fours, which all have the same width.
    constexpr auto width_at = [](int slot) { return width(slot <= 8 ? slot : 4 * (slot - 6)); };
    static constexpr Table kWidths(width_at);
    static constexpr Table kFactors([=](int slot) { return slot == 0 ? 0 : 1 << width_at(slot); });
    const Words slot = min(options, (options + 27) >> 2);
    return take(kWidths[slot], kFactors[slot]);
  }

  // Reads two bits in the lanes of the mask, and gives 0 in the others.
  Words take_two_bits(Words mask) { return take(mask & 2, (mask & 3) + 1); }

  // Reads up to four groups of a continuation bit and a digit, and unfolds the number. It must be
  // the last read.
  Words take_score_difference(Words& too_long) {
    const Words groups = head_ | overflow_of(place_.tail, factor_);
    const Words second = is_negative(groups);
    const Words third = second & is_negative(groups << 5);
    const Words fourth = third & is_negative(groups << 10);
    too_long = fourth & is_negative(groups << 15);
    taken_ = (taken_ + 5) + (second + third + fourth) * -5;
    const Words folded = (groups >> 11 & 0xf) | (second & (groups >> 2 & 0xf0)) |
                         (third & (groups << 7 & 0xf00)) |
                         (fourth & (place_.tail * factor_ & 0xf000));
    return folded >> 1 ^ is_negative(folded << 15);
  }

  Words bits_taken() const { return taken_; }

 private:
  // `factor` is 1 << bits.
  Words take(Words bits, Words factor) {
    const Words value = overflow_of(head_, factor);
    head_ = head_ * factor;
    factor_ = factor_ * factor;
    taken_ = taken_ + bits;
    return value;
  }

  const TextPlace& place_;
  Words head_;  // less what has been taken, which is under 16 bits before the score
  Words taken_ = 0;
  Words factor_ = 1;  // 1 << taken_
};

}  // namespace
}  // namespace sparsefeed::formats::binpack
