// The twin of PawnsByFile. Include it inside an AVX2 target region.
#pragma once

#include "features/avx2/bytes.h"

namespace sparsefeed::features::avx2 {

// The pairs of up to sixteen pawns. Each step writes in pieces what the next reads as a vector,
// which stalls while the stores are fresh. So take a step for several positions before the next.
class PairedPawns {
 public:
  static constexpr int kMostPawns = 16;
  // Pairs come sixteen at a time. Few positions have more than this, and the rest save a branch.
  static constexpr int kUsualPairs = 48;

  void sort(const Squares& board) {
    by_file_ = transposed(board.of_type[0]);
    black_ = board.black;
    list_squares(by_file_, sorted_.data());
  }

  // Whether the steps below mean anything.
  bool fits() const { return chess::count(by_file_) <= kMostPawns; }

  void pair(int files_apart) {
    static constexpr std::array<uint8_t, 16> kNextPlaces = {1, 2,  3,  4,  5,  6,  7,  8,
                                                            9, 10, 11, 12, 13, 14, 15, 16};
    if (!fits()) return;
    const Bytes files = in_both_halves(sorted_.data()) >> 3 & 7;
    const Bytes ranks = in_both_halves(sorted_.data()) & 7;
    const Bytes black = look_up(as_bytes(Lanes(black_).raw), ranks) &
                        look_up(as_bytes(Lanes(0x8040201008040201).raw), files);
    pawns_ = (black != 0 ? Bytes{} + 64 : Bytes{}) | ranks << 3 | files;

    const Bytes file_ends = running_totals(as_bytes(count_per_byte(Lanes::table(by_file_, 0)).raw));
    const Bytes run_ends = look_up(file_ends, files + static_cast<uint8_t>(files_apart));
    const Bytes ends =
        running_totals(subtract_down_to_zero(run_ends, in_both_halves(kNextPlaces.data())));
    std::array<uint8_t, 32> end_of;
    store(raw(ends), end_of.data());
    std::memset(places_.data(), 0, kUsualPairs);
    for (int pawn = 0; pawn < kMostPawns; ++pawn)
      std::memcpy(&places_[pawn == 0 ? 0 : end_of[pawn - 1]], kRuns[pawn].data(), kMostPawns);
    size_ = end_of[kMostPawns - 1];
  }

  int size() const { return size_; }
  Bytes pawns() const { return pawns_; }  // 64 * colour + square

  // The places among the pawns of sixteen pairs.
  Bytes earlier(int first) const { return in_both_halves(&places_[first]) >> 4; }
  Bytes later(int first) const { return in_both_halves(&places_[first]) & 15; }

 private:
  // Each place's pairs with those after it, as 16 * earlier + later.
  static constexpr auto kRuns = [] {
    std::array<std::array<uint8_t, kMostPawns>, kMostPawns> runs{};
    for (int earlier = 0; earlier < kMostPawns; ++earlier) {
      for (int later = earlier + 1; later < kMostPawns; ++later)
        runs[earlier][later - earlier - 1] = static_cast<uint8_t>(16 * earlier + later);
    }
    return runs;
  }();

  // With a byte for each file.
  static chess::Bitboard transposed(chess::Bitboard set) {
    return top_bits(Lanes(set) << Lanes(_mm256_setr_epi64x(7, 6, 5, 4)),
                    Lanes(set) << Lanes(_mm256_setr_epi64x(3, 2, 1, 0)));
  }

  Bytes pawns_;
  chess::Bitboard by_file_;
  chess::Bitboard black_;
  std::array<uint8_t, 32 + 8> sorted_{};  // 8 * file + rank
  std::array<uint8_t, 120 + 2 * kMostPawns> places_;
  int size_;
};

}  // namespace sparsefeed::features::avx2
