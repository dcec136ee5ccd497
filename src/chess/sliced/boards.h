// A bitboard and a square per lane. Include it as words.h says.
//
// A bitboard is cut into four words of two ranks, and each goes into another vector. So one
// instruction serves all sixteen lanes for whatever is a small number: a count, a file, a score.
#pragma once

#include "chess/sliced/words.h"

namespace sparsefeed::chess::sliced {
namespace {

struct Boards {
  // Word k is `word(k)`.
  static Boards of(const auto& word) { return {{word(0), word(1), word(2), word(3)}}; }

  Bitboard operator[](int lane) const {
    return words[0][lane] | Bitboard{words[1][lane]} << 16 | Bitboard{words[2][lane]} << 32 |
           Bitboard{words[3][lane]} << 48;
  }
  void set(int lane, Bitboard squares) {
    for (int k = 0; k < 4; ++k) words[k].set(lane, squares >> 16 * k);
  }

  // The first rank in the low byte, and the last in the high one.
  Words end_ranks() const { return join_bytes(words[0], words[3]); }
  static Boards in_end_ranks(Words squares) { return {{squares & 0x00ff, 0, 0, squares & 0xff00}}; }

  std::array<Words, 4> words;
};

inline Boards operator|(const Boards& a, const Boards& b) {
  return Boards::of([&](int k) { return a.words[k] | b.words[k]; });
}
inline Boards operator&(const Boards& a, const Boards& b) {
  return Boards::of([&](int k) { return a.words[k] & b.words[k]; });
}
inline Boards operator^(const Boards& a, const Boards& b) {
  return Boards::of([&](int k) { return a.words[k] ^ b.words[k]; });
}
inline Boards without(const Boards& a, const Boards& b) {
  return Boards::of([&](int k) { return without(a.words[k], b.words[k]); });
}
inline Boards when(Words mask, const Boards& a) {
  return Boards::of([&](int k) { return mask & a.words[k]; });
}

// 1 << n in each byte, or 0 if n is from -128 to -1 or from 8 to 15.
constexpr Table kBits([](int n) { return 1 << n; });

// Which of a board's words a square is in.
struct WordChoice {
  Words of(const Boards& boards) const {
    const auto& [first, second, third, fourth] = boards.words;
    return select(before[1], select(before[0], first, second), select(before[2], third, fourth));
  }

  // A board with only that word.
  Boards alone(Words word) const {
    const Words first = word & before[0], second = word & before[1], third = word & before[2];
    return {{first, first ^ second, second ^ third, third ^ word}};
  }

  std::array<Words, 3> before;  // masks: it comes before the second, the third, the fourth
};

struct Squares {
  // From doubled numbers.
  static Squares numbered(Words number) {
    const Words odd_rank = holds(number, doubled(8));
    const Words file = number & doubled(7);
    return {.word = {{number < doubled(16), number < doubled(32), number < doubled(48)}},
            .odd_rank = odd_rank,
            .file = file,
            .rank = number >> 3 & doubled(7),
            .file_bit = kBits[file],
            .bit = kBits[file] & (odd_rank ^ 0x00ff)};
  }

  Boards board() const { return word.alone(bit); }
  Words is_in(const Boards& boards) const { return holds(word.of(boards), bit); }
  Words number() const { return rank << 3 | file; }  // doubled

  WordChoice word;
  Words odd_rank;    // a mask
  Words file, rank;  // doubled
  Words file_bit;    // in both bytes
  Words bit;         // in its word
};

// Counts a board's squares, to find one by its number.
class SquareList {
 public:
  explicit SquareList(const Boards& boards) : boards_(boards) {
    const auto& [first, second, third, fourth] = boards.words;
    const Words in_third = count(third);
    before_[0] = count(first);
    before_[1] = before_[0] + count(second);
    before_[2] = before_[1] + in_third;
    size_ = before_[1] + (in_third + count(fourth));
  }

  Words size() const { return size_; }

  // The n-th lowest. If there are too few, it is any square.
  Squares operator[](Words n) const {
    const WordChoice word{{n < before_[0], n < before_[1], n < before_[2]}};
    // A difference below 0 wraps round, and so is never the least.
    const Words in_word = min(min(n, n - before_[0]), min(n - before_[1], n - before_[2]));

    // Both bytes look for it, the high one as if it were not in the low one.
    const Words bits = word.of(boards_);
    const Words low = low_nibbles(bits), high = high_nibbles(bits);
    const Words in_low = kBitCounts[low];
    const Words in_byte = doubled_low_byte(in_word) - ((in_low + kBitCounts[high]) << 8);
    const Words is_low = lesser_bytes(in_byte, in_low);
    const Words start = select(is_low, kStarts[low], subtract_bytes(kStarts[high], in_low));
    const Words files = kPlaces[add_bytes(start, in_byte)] | without(doubled(4), is_low);

    const Words odd_rank = Words(-1) < in_byte;
    const Words file = doubled_byte(files, odd_rank);
    const Words words_after = add_bytes(add_bytes(word.before[0], word.before[1]), word.before[2]);
    const Words file_bit = kBits[file];
    return {.word = word,
            .odd_rank = odd_rank,
            .file = file,
            .rank = subtract_bytes(add_bytes(add_bytes(words_after, words_after), doubled(6)),
                                   odd_rank),
            .file_bit = file_bit,
            .bit = file_bit & (odd_rank ^ 0x00ff)};
  }

 private:
  // The places of any nibble's bits stand side by side somewhere in this list.
  static constexpr std::string_view kAllPlaces = "0123013023030000";
  static constexpr Table kPlaces{[](int i) { return kAllPlaces[i] - '0'; }};
  static constexpr Table kStarts{[](int nibble) {
    std::array<char, 4> places{};
    size_t count = 0;
    for (int place = 0; place < 4; ++place) {
      if (nibble >> place & 1) places[count++] = static_cast<char>('0' + place);
    }
    return kAllPlaces.find(places.data(), 0, count);
  }};

  Boards boards_;
  std::array<Words, 3> before_;  // the squares before the second word, the third, the fourth
  Words size_;
};

}  // namespace
}  // namespace sparsefeed::chess::sliced
