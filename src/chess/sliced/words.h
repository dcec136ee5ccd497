// Sixteen lanes of 16 bits, and all the intrinsics that work on them. Include it inside a target
// region of AVX2 or more, after <immintrin.h>. For AVX-512, define SPARSEFEED_SLICED_AVX512 first.
#pragma once

namespace sparsefeed::chess::sliced {
// Each kernel that includes these headers gets its own copy, with its own instructions.
namespace {

constexpr int kLanes = 16;

// A word per lane. As a mask, each is all ones or 0. A *doubled* number stands in both of its
// word's bytes.
struct Words {
  Words() = default;
  // NOLINTBEGIN(google-explicit-constructor): constants and intrinsics read best unwrapped
  Words(__m256i value) : raw(value) {}
  Words(int value) : raw(_mm256_set1_epi16(static_cast<int16_t>(value))) {}
  // NOLINTEND(google-explicit-constructor)

  // One lane of a vector that is in memory.
  uint16_t operator[](int lane) const { return reinterpret_cast<const Word*>(&raw)[lane]; }
  void set(int lane, auto value) {
    reinterpret_cast<Word*>(&raw)[lane] = static_cast<uint16_t>(value);
  }

  using Word [[gnu::may_alias]] = uint16_t;
  __m256i raw;
};

// Makes the compiler take single lanes from memory, and not from the vector that it has just stored
// there, which would occupy the vector units.
template <class T>
const T& reread(const T& value) {
  const T* pointer = &value;
  asm("" : "+r"(pointer) : "m"(value));
  return *pointer;
}

constexpr int doubled(int byte) { return 0x0101 * byte; }

inline Words operator&(Words a, Words b) { return a.raw & b.raw; }
inline Words operator|(Words a, Words b) { return a.raw | b.raw; }
inline Words operator^(Words a, Words b) { return a.raw ^ b.raw; }
inline Words operator~(Words a) { return ~a.raw; }
inline Words without(Words a, Words b) { return _mm256_andnot_si256(b.raw, a.raw); }
inline Words operator+(Words a, Words b) { return _mm256_add_epi16(a.raw, b.raw); }
inline Words operator-(Words a, Words b) { return _mm256_sub_epi16(a.raw, b.raw); }
inline Words operator*(Words a, Words b) { return _mm256_mullo_epi16(a.raw, b.raw); }
inline Words operator<<(Words a, int count) { return _mm256_slli_epi16(a.raw, count); }
inline Words operator>>(Words a, int count) { return _mm256_srli_epi16(a.raw, count); }

// The upper word of the product. With `*`, it shifts each lane by a count of its own.
inline Words overflow_of(Words a, Words b) { return _mm256_mulhi_epu16(a.raw, b.raw); }
inline Words saturated_sum(Words a, Words b) { return _mm256_adds_epu16(a.raw, b.raw); }
inline Words saturated_difference(Words a, Words b) { return _mm256_subs_epu16(a.raw, b.raw); }
inline Words min(Words a, Words b) { return _mm256_min_epu16(a.raw, b.raw); }

// These read their words as signed.
inline Words operator<(Words a, Words b) { return _mm256_cmpgt_epi16(b.raw, a.raw); }
inline Words is_negative(Words a) { return _mm256_srai_epi16(a.raw, 15); }
inline Words magnitude(Words a) { return _mm256_abs_epi16(a.raw); }
inline Words clamp(Words a, Words least, Words most) {
  return _mm256_min_epi16(_mm256_max_epi16(a.raw, least.raw), most.raw);
}

inline Words operator==(Words a, Words b) { return _mm256_cmpeq_epi16(a.raw, b.raw); }
inline Words holds(Words set, Words subset) { return (set & subset) == subset; }

// Byte by byte, so a mask of bytes will do.
inline Words select(Words mask, Words yes, Words no) {
  return _mm256_blendv_epi8(no.raw, yes.raw, mask.raw);
}

inline bool any(Words mask) { return _mm256_movemask_epi8(mask.raw) != 0; }

// Bit i is lane i's.
inline uint32_t bits_of(Words mask) {
  return _mm_movemask_epi8(
      _mm_packs_epi16(_mm256_castsi256_si128(mask.raw), _mm256_extracti128_si256(mask.raw, 1)));
}

// From here on, a lane's two bytes are two numbers.

inline Words add_bytes(Words a, Words b) { return _mm256_add_epi8(a.raw, b.raw); }
inline Words subtract_bytes(Words a, Words b) { return _mm256_sub_epi8(a.raw, b.raw); }
inline Words byte_magnitudes(Words a) { return _mm256_abs_epi8(a.raw); }
inline Words equal_bytes(Words a, Words b) { return _mm256_cmpeq_epi8(a.raw, b.raw); }
inline Words lesser_bytes(Words a, Words b) { return _mm256_cmpgt_epi8(b.raw, a.raw); }  // signed

// The low byte of one and the high byte of the other.
inline Words join_bytes(Words low, Words high) { return select(0x00ff, low, high); }

// Sixteen bytes, in both halves of a vector.
struct Table {
  constexpr explicit Table(const auto& byte_at) {
    for (int i = 0; i < 32; ++i) bytes[i] = static_cast<uint8_t>(byte_at(i % 16));
  }

  Words words() const { return _mm256_load_si256(reinterpret_cast<const __m256i*>(bytes.data())); }

  // Replaces each byte with the table's, by its low four bits; or with 0 if it is negative.
  Words operator[](Words indices) const { return _mm256_shuffle_epi8(words().raw, indices.raw); }

  alignas(32) std::array<uint8_t, 32> bytes{};
};

// Doubles each lane's high byte where the mask says yes, and its low byte elsewhere.
inline Words doubled_byte(Words a, Words high) {
  static constexpr Table kLowBytes([](int i) { return i & ~1; });
  return _mm256_shuffle_epi8(a.raw, subtract_bytes(kLowBytes.words(), high).raw);
}
inline Words doubled_low_byte(Words a) { return doubled_byte(a, 0); }
inline Words doubled_high_byte(Words a) { return doubled_byte(a, 0xffff); }

inline Words swap_bytes(Words a) {
  static constexpr Table kSwapped([](int i) { return i ^ 1; });
  return _mm256_shuffle_epi8(a.raw, kSwapped.words().raw);
}

inline Words low_nibbles(Words a) { return a & 0x0f0f; }
inline Words high_nibbles(Words a) { return a >> 4 & 0x0f0f; }

constexpr Table kBitCounts([](unsigned nibble) { return std::popcount(nibble); });

inline Words count(Words bits) {
#ifdef SPARSEFEED_SLICED_AVX512
  return _mm256_popcnt_epi16(bits.raw);
#else
  const Words in_bytes = kBitCounts[low_nibbles(bits)] + kBitCounts[high_nibbles(bits)];
  return _mm256_maddubs_epi16(in_bytes.raw, Words(doubled(1)).raw);
#endif
}

// The first three big-endian words at each lane's address. Eight bytes must be readable there.
inline std::array<Words, 3> load_big_endian(const auto& address_of) {
  const auto everywhere = [&](int lane) {
    return _mm256_broadcastq_epi64(_mm_loadu_si64(address_of(lane)));
  };
  // Two lanes in each half, with their words taking turns.
  const auto four = [&](int lane) {
    static constexpr Table kTurns([](int i) { return (i & 2) * 4 + i / 4 * 2 + (~i & 1); });
    const __m256i low = _mm256_blend_epi32(everywhere(lane), everywhere(lane + 1), 0xcc);
    const __m256i high = _mm256_blend_epi32(everywhere(lane + 8), everywhere(lane + 9), 0xcc);
    return _mm256_shuffle_epi8(_mm256_blend_epi32(low, high, 0xf0), kTurns.words().raw);
  };
  const __m256i a = four(0), b = four(2), c = four(4), d = four(6);
  const __m256i ab = _mm256_unpacklo_epi32(a, b), cd = _mm256_unpacklo_epi32(c, d);
  return {_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd),
          _mm256_unpacklo_epi64(_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d))};
}

// Each lane's four words as one number, the first lowest.
class Joined {
 public:
  explicit Joined(const std::array<Words, 4>& words) {
    const auto join = [&](int first, __m256i low, __m256i high) {
      quads_[first] = _mm256_unpacklo_epi32(low, high);
      quads_[first + 1] = _mm256_unpackhi_epi32(low, high);
    };
    const auto& [a, b, c, d] = words;
    join(0, _mm256_unpacklo_epi16(a.raw, b.raw), _mm256_unpacklo_epi16(c.raw, d.raw));
    join(2, _mm256_unpackhi_epi16(a.raw, b.raw), _mm256_unpackhi_epi16(c.raw, d.raw));
  }

  uint64_t operator[](int lane) const {
    using Number [[gnu::may_alias]] = uint64_t;
    return reinterpret_cast<const Number*>(&quads_[lane % 8 / 2])[lane / 8 * 2 + lane % 2];
  }

 private:
  std::array<Words, 4> quads_;
};

// 32 bits per lane.
struct DoubleWords {
  using Half = uint32_t __attribute__((vector_size(32)));

  void set(int lane, uint32_t value) { halves[lane % 2][lane / 2] = value; }

  Words upper_words() const {
    return _mm256_blend_epi16(reinterpret_cast<__m256i>(halves[0] >> 16),
                              reinterpret_cast<__m256i>(halves[1]), 0xaa);
  }

  Half halves[2];  // the even lanes and the odd ones
};

}  // namespace
}  // namespace sparsefeed::chess::sliced
