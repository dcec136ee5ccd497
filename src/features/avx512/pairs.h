// The twins of features/pair_listing.h and PairTable::write. Include it inside an AVX-512 target
// region.
#pragma once

#include "chess/lanes/attacks.h"
#include "chess/lanes/avx512.h"
#include "features/avx512/pawn_pairs.h"

namespace sparsefeed::features::avx512 {

using chess::lanes::avx512::Lanes;

// Each lane's eight lowest squares as bytes, with 64 for those that it lacks.
inline Bytes lowest_squares(Lanes sets) {
  __m512i list = _mm512_setzero_si512();
  for (int i = 0; i < 8; ++i) {
    const Lanes below = sets - Lanes(1);
    list = _mm512_shrdi_epi64(list, count(below & ~sets).raw, 8);
    sets = sets & below;
  }
  return as_bytes(list);
}

inline Lanes load_lanes(const chess::Bitboard* eight) { return _mm512_loadu_si512(eight); }

// Only the low three bits of a place count.
inline Lanes pick(Lanes table, Lanes places) {
  return _mm512_permutexvar_epi64(places.raw, table.raw);
}

// What the kernel piece on each lane's square attacks.
inline Lanes attacks_of(Lanes piece, Lanes square, const chess::Position& position) {
  namespace lanes = chess::lanes;
  using enum chess::Color;
  constexpr chess::Bitboard kKnight = knight_attacks(lanes::kStepOrigin);
  constexpr chess::Bitboard kKing = king_attacks(lanes::kStepOrigin);
  static constexpr std::array<chess::Bitboard, 16> kSteps = {
      pawn_attacks(kWhite, bit(lanes::kStepOrigin)),
      pawn_attacks(kBlack, bit(lanes::kStepOrigin)),
      kKnight,
      kKnight,
      0,
      0,
      0,
      0,
      0,
      0,
      kKing,
      kKing};
  const lanes::Piece<Lanes> attacker(square);
  const Lanes steps = _mm512_permutex2var_epi64(load_lanes(kSteps.data()).raw, piece.raw,
                                                load_lanes(&kSteps[8]).raw);
  return attacker.step_attacks(steps) |
         when(holds(position.diagonal, attacker.bit()),
              attacker.diagonal_attacks(position.occupied())) |
         when(holds(position.straight, attacker.bit()),
              attacker.straight_attacks(position.occupied()));
}

inline uint16_t* add_attacks(const PairTable& table, const Board& board, uint16_t* out) {
  static constexpr ByteList kLaneOfByte = list_of([](int i) { return i / 8; });
  const Bytes piece_on = board.piece_on_each_square();
  const chess::Position position = chess::unpack_with<chess::Bmi2Kit>(*board.record).position;
  const std::array of_type = {position.pawns,
                              position.knights(),
                              position.diagonal & ~position.straight,
                              position.straight & ~position.diagonal,
                              position.diagonal & position.straight,
                              position.kings};
  Lanes targets = 0;
  for (int type = 0; type < 6; ++type)
    targets = targets | (load_lanes(table.attackers_of(type).data()) & Lanes(of_type[type]));
  const chess::Bitboard attackers = attackers_among(of_type, position.of(chess::Color::kBlack),
                                                    std::bit_cast<Targets>(targets.raw));

  const Bytes squares = squeeze(attackers, to_bytes(kCounting));
  const int count = chess::count(attackers);
  for (int done = 0; done < count; done += Lanes::kWidth) {
    const Bytes from = look_up(squares, to_bytes(kLaneOfByte) + repeated(done));
    const Lanes piece = Lanes(raw(look_up(piece_on, from))) >> 56;
    const Bytes to = lowest_squares(attacks_of(piece, Lanes(raw(from)) >> 56, position) &
                                    pick(targets, piece >> 1));
    const uint64_t real = less(to, repeated(64)) & first(8 * std::min(count - done, 8));
    const Bytes origins = squeeze(real, from);
    const Bytes pieces = look_up(piece_on, origins);
    const Bytes goals = squeeze(real, to);
    store(widen_low(pieces) << 12 | widen_low(origins) << 6 | widen_low(goals), out);
    if (chess::count(real) > 32)
      store(widen_high(pieces) << 12 | widen_high(origins) << 6 | widen_high(goals), out + 32);
    out += chess::count(real);
  }
  return out;
}

template <std::derived_from<Board> AnyBoard>
void list_pairs(const PairTable& table, std::span<const AnyBoard> boards, Attackers& /*scratch*/,
                PairLists& lists) {
  for (size_t k = 0; k < boards.size(); ++k) {
    uint16_t* out = lists.start_of(k);
    lists.end_list(k, table.kind() == PairTable::Kind::kAttacks
                          ? add_attacks(table, boards[k], out)
                          : add_pawn_pairs(boards[k], table.files_apart(), out));
  }
  // A gather would wait for its misses in the cache, which overlap here.
  if (table.kind() != PairTable::Kind::kAttacks || table.narrow_entries() == nullptr) return;
  for (size_t k = 0; k < boards.size(); ++k) {
    const ByteList piece_on = boards[k].piece_on();
    for (const uint16_t code : lists.codes_of(k)) {
      const size_t place = size_t{table.stride()} * code + piece_on[code % 64];
      __builtin_prefetch(table.narrow_entries() + PairTable::kColumns * place);
    }
  }
}

// Looks up sixteen pairs at a time.
template <std::derived_from<Board> AnyBoard>
Counts write_pairs(const PairTable& table, const AnyBoard& board, const PairLists& lists,
                   size_t position, const Rows<uint16_t>& rows) {
  using enum chess::Color;
  using Numbers = uint32_t __attribute__((vector_size(64)));
  static constexpr ByteList kPairOfWord = list_of([](int i) { return i % 16 * 4; });
  const Bytes piece_on = board.piece_on_each_square();
  const Words columns =
      widen_low(to_bytes(kPairOfWord) +
                select(first(16), repeated(PairTable::column_of(kWhite, board.king(kWhite))),
                       repeated(PairTable::column_of(kBlack, board.king(kBlack)))));
  Counts counts{};
  const PairCodes codes = lists.codes_of(position);
  const auto size = static_cast<int>(codes.size());
  for (int done = 0; done < size; done += 16) {
    const auto real = static_cast<__mmask16>(first(std::min(16, size - done)));
    const auto pairs = reinterpret_cast<Numbers>(_mm512_maskz_cvtepu16_epi32(
        real, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&codes[done]))));
    const auto targets = reinterpret_cast<Numbers>(look_up(piece_on, as_bytes(raw(pairs)))) & 15;
    const __m512i places = raw(table.stride() * pairs + targets);
    const __m512i low =
        _mm512_i32gather_epi64(_mm512_castsi512_si256(places), table.narrow_entries(), 8);
    const __m512i high =
        _mm512_i32gather_epi64(_mm512_extracti64x4_epi64(places, 1), table.narrow_entries(), 8);
    const __m512i indices = _mm512_permutex2var_epi16(low, raw(columns), high);
    const uint32_t found = _mm512_cmpneq_epi16_mask(indices, _mm512_set1_epi16(-1));
    const std::array<__mmask16, 2> kept = {static_cast<__mmask16>(found & real),
                                           static_cast<__mmask16>(found >> 16 & real)};
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(rows[0] + counts[0]),
                        _mm256_maskz_compress_epi16(kept[0], _mm512_castsi512_si256(indices)));
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(rows[1] + counts[1]),
        _mm256_maskz_compress_epi16(kept[1], _mm512_extracti64x4_epi64(indices, 1)));
    for (const int view : {0, 1}) counts[view] += chess::count(kept[view]);
  }
  return counts;
}

}  // namespace sparsefeed::features::avx512
