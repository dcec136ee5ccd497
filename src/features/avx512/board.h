// The twin of features/board.h. Include it inside an AVX-512 target region.
#pragma once

#include "features/avx512/bytes.h"

namespace sparsefeed::features::avx512 {

struct Board {
  static constexpr size_t kAtOnce = 1;
  static constexpr bool kWorksOutThreats = false;
  static constexpr bool kPairsPawnsAhead = false;
  static constexpr int kEmpty = 0xff;

  void load(const chess::Record& source) {
    static constexpr ByteList kPieceOfCode = list_of(
        [](int code) { return 2 * std::array{1, 2, 3, 4, 0, 5, 3, 0}[code % 8] + code / 8; });
    record = &source;
    size = chess::count(source.occupied);
    const auto [ones, twos, fours] = source.type_planes;
    Bytes codes = select(ones, repeated(1), Bytes{});
    codes = select(twos, codes + 2, codes);
    codes = select(fours, codes + 4, codes);
    codes = select(source.black_plane, codes + 8, codes);
    pieces = look_up(to_bytes(kPieceOfCode), codes);
    squares = squeeze(source.occupied, to_bytes(kCounting));
    const uint32_t both_kings = fours & ones & ~twos;
    for (const int color : {0, 1}) {
      const uint32_t king = both_kings & (color == 0 ? ~source.black_plane : source.black_plane);
      king_places[color] = std::countr_zero(king);
      kings[color] = chess::lowest(_pdep_u64(king, source.occupied));
    }
  }

  // Its bytes by square take one instruction, so it keeps none.
  void lay_out() {}

  chess::Square king(chess::Color color) const { return kings[index(color)]; }

  Bytes piece_on_each_square() const { return scatter(record->occupied, pieces, repeated(kEmpty)); }
  ByteList piece_on() const { return std::bit_cast<ByteList>(piece_on_each_square()); }

  // The mask to XOR with a square to get the one that `view` sees in the sets that mirror.
  int mirror(chess::Color view) const { return upright_and_mirrored(view, king(view)); }

  void number_pieces(chess::Color view, Bank bank, Planes planes, uint16_t* row) const {
    const Words seen = widen_low(pieces) ^ static_cast<uint16_t>(index(view));
    const Words enemy = -(seen & 1);  // all bits or none
    const Words plane = (seen >> 1) * planes.type_step + (enemy & planes.enemy_step);
    const Words king_plane =
        planes.own_king ^ (enemy & static_cast<uint16_t>(planes.own_king ^ planes.enemy_king));
    store(bank.start + (widen_low(squares) ^ bank.mask) + (seen >= 10 ? king_plane : plane), row);
  }

  std::array<uint16_t, 32> pieces_and_squares() const {
    std::array<uint16_t, 32> places;
    store(widen_low(pieces) << 6 | widen_low(squares), places.data());
    return places;
  }

  Bytes squares;
  Bytes pieces;  // 2 * type + colour
  const chess::Record* record;
  int size;
  std::array<int, 2> king_places;
  std::array<chess::Square, 2> kings;
};

}  // namespace sparsefeed::features::avx512
