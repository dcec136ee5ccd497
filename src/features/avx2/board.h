// The twin of features/board.h. Include it inside an AVX2 target region. It uses no pdep, which is
// slow on Zen 2.
#pragma once

#include "features/avx2/paired_pawns.h"

namespace sparsefeed::features::avx2 {

// The portable lists vectorize well as they are.
struct Board : features::Board {
  static constexpr bool kPairsPawnsAhead = true;

  void number_pieces(chess::Color view, Bank bank, Planes planes, uint16_t* row) const {
    for (const size_t first : {0, 16}) {
      const Words type = widen(&types[first]);
      const Words enemy = -(widen(&black[first]) ^ static_cast<uint16_t>(index(view)));
      const Words plane =
          type == 5 ? planes.own_king ^
                          (enemy & static_cast<uint16_t>(planes.own_king ^ planes.enemy_king))
                    : type * planes.type_step + (enemy & planes.enemy_step);
      store(raw(bank.start + (widen(&squares[first]) ^ bank.mask) + plane), row + first);
    }
  }

  void lay_out() {
    const Lanes low = pieces_on_ranks(0);
    const Lanes high = pieces_on_ranks(4);
    store(low, by_square.piece_on.data());
    store(high, &by_square.piece_on[32]);
    const auto with_bit = [&](int bit) {
      return top_bits(low << (7 - bit), high << (7 - bit)) & occupied;
    };
    const chess::Bitboard ones = with_bit(1);
    const chess::Bitboard twos = with_bit(2);
    const chess::Bitboard fours = with_bit(3);
    by_square.of_type = {occupied & ~(ones | twos | fours),
                         ones & ~(twos | fours),
                         twos & ~ones,
                         twos & ones,
                         fours & ~ones,
                         fours & ones};
    by_square.black = with_bit(0);
  }

  PairedPawns pawns;

 private:
  // Four ranks, one in each lane.
  Lanes pieces_on_ranks(int first_rank) const {
    const Lanes ranks = Lanes(_mm256_setr_epi64x(0, kEachByte, 2 * kEachByte, 3 * kEachByte)) +
                        Lanes(first_rank * kEachByte);
    const Lanes on_lower_ranks =
        look_up(running_totals(count_per_byte(Lanes(occupied))) << 8, ranks);
    const Lanes on_lower_files =
        count_per_byte(look_up(Lanes(occupied), ranks) & Lanes(0x7f3f1f0f07030100));
    const Lanes places = on_lower_ranks + on_lower_files;
    const Lanes list = (load_lanes(types.data()) << 1) | load_lanes(black.data());
    return _mm256_blendv_epi8(look_up(_mm256_permute4x64_epi64(list.raw, 0x44), places).raw,
                              look_up(_mm256_permute4x64_epi64(list.raw, 0xee), places).raw,
                              (places << 3).raw);
  }
};

}  // namespace sparsefeed::features::avx2
