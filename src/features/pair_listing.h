// Finding the pairs that a PairTable may have a feature for. This is the portable way, and the
// parts that its vector twins share.
//
// A loop over one position's pieces ends in a mispredicted branch, which costs as much as the loop.
// So each step runs over a whole group of positions.
#pragma once

#include "chess/attacks.h"
#include "features/pair_table.h"
#include "features/pawn_pairs.h"

namespace sparsefeed::features {

inline constexpr size_t kGroup = 16;

// The lists of a group of positions, end to end.
struct PairLists {
  // Thirty pawns make 435 pairs, and a vector is written whole.
  static constexpr size_t kRoom = kGroup * 435 + 128;
  // So many valid codes follow any list, which lets a kernel read whole vectors.
  static constexpr size_t kOverhang = 32;

  PairCodes codes_of(size_t position) const {
    return {&codes[starts[position]], &codes[starts[position + 1]]};
  }

  uint16_t* start_of(size_t position) { return &codes[starts[position]]; }

  void end_list(size_t position, uint16_t* end) {
    starts[position + 1] = static_cast<uint16_t>(end - codes.data());
    std::fill_n(end, kOverhang, 0);
  }

  std::array<uint16_t, kRoom> codes;
  std::array<uint16_t, kGroup + 1> starts{};
  std::array<uint32_t, kRoom> places;  // in the table, for kernels that fetch ahead
  bool for_narrow_rows = false;        // of 16 bits, which a kernel may write in another way
};

// By type, the pieces that it may have as a target; and two more to fill a vector.
using Targets = std::array<chess::Bitboard, 8>;

inline Targets targets_in(const PairTable& table, const std::array<chess::Bitboard, 6>& of_type) {
  Targets targets{};
  for (int target = 0; target < 6; ++target) {
    for (size_t type = 0; type < targets.size(); ++type)
      targets[type] |= table.attackers_of(target)[type] & of_type[target];
  }
  return targets;
}

// All pieces, but for the pawns and kings that are sure to have no feature.
inline chess::Bitboard attackers_among(const std::array<chess::Bitboard, 6>& of_type,
                                       chess::Bitboard black, const Targets& targets) {
  using enum chess::Color;
  const auto [pawns, knights, bishops, rooks, queens, kings] = of_type;
  const chess::Bitboard near_targets =
      (~black & pawn_attacks(kBlack, targets[0])) | (black & pawn_attacks(kWhite, targets[0]));
  return (pawns & near_targets) | knights | bishops | rooks | queens |
         (kings & chess::all_if(targets[5]));
}

// The attackers in a group of positions.
struct Attackers {
  static constexpr size_t kRoom = kGroup * 32 + 32;

  std::array<uint8_t, kRoom> position;
  std::array<uint8_t, kRoom> square{};
  std::array<uint16_t, kRoom> first_code{};
  std::array<chess::Bitboard, kRoom> occupied{};
  std::array<chess::Bitboard, kRoom> targets{};
  std::array<uint16_t*, kRoom> starts;  // of its codes
  size_t size;
};

// It first picks out the attackers that have a target on such lines at all, about half of them.
template <chess::Bitboard (*kAttacks)(chess::Square, chess::Bitboard)>
void drop_blocked_along(Attackers& attackers) {
  static constexpr auto kLines = [] {
    std::array<chess::Bitboard, 64> lines{};
    for (size_t from = 0; from < lines.size(); ++from)
      lines[from] = kAttacks(static_cast<chess::Square>(from), 0);
    return lines;
  }();
  std::array<uint16_t, Attackers::kRoom> chosen;
  size_t count = 0;
  for (size_t i = 0; i < attackers.size; ++i) {
    chosen[count] = static_cast<uint16_t>(i);
    count += size_t{(attackers.targets[i] & kLines[attackers.square[i]]) != 0};
  }
  for (const uint16_t i : std::span(chosen).first(count)) {
    const uint8_t from = attackers.square[i];
    attackers.targets[i] &=
        ~kLines[from] | kAttacks(static_cast<chess::Square>(from), attackers.occupied[i]);
  }
}

// Drops the targets that lie on a line behind another piece. A Board's own namespace may have an
// overload, as for add_all_attacks.
template <class AnyBoard>
void drop_blocked_targets(Attackers& attackers, std::type_identity<AnyBoard> /*level*/) {
  drop_blocked_along<chess::bishop_attacks>(attackers);
  drop_blocked_along<chess::rook_attacks>(attackers);
}

inline uint16_t* add_pawn_pairs(const Board& board, int files_apart, uint16_t* out) {
  constexpr int kRun = 16;
  std::array<uint16_t, 32> first_codes;
  std::array<uint16_t, 32 + kRun> squares{};
  const PawnsByFile sorted(board, files_apart, [&](int place, int color, int square) {
    first_codes[place] = static_cast<uint16_t>(make_pair_code(color, square, 0));
    squares[place] = static_cast<uint16_t>(square);
  });
  for (int pawn = 0; pawn < sorted.size; ++pawn) {
    int partner = pawn + 1;
    // A whole run is written, which mostly saves the loop.
    do {
      for (int i = 0; i < kRun; ++i) out[i] = first_codes[pawn] | squares[partner + i];
      out += std::min(kRun, sorted.run_ends[pawn] - partner);
      partner += kRun;
    } while (partner < sorted.run_ends[pawn]);
  }
  return out;
}

// It writes four at a time whether they exist or not, which mostly saves the loop.
inline uint16_t* add_attacks(uint64_t first_code, chess::Bitboard targets, uint16_t* out) {
  uint16_t* const end = out + chess::count(targets);
  do {
    uint64_t codes = first_code * uint64_t{0x0001000100010001};
    for (int shift = 0; shift < 64; shift += 16) {
      // Without the top bit, the compiler would make a branch for an empty set.
      codes += static_cast<uint64_t>(std::countr_zero(targets | chess::Bitboard{1} << 63)) << shift;
      targets &= targets - 1;
    }
    std::memcpy(out, &codes, sizeof(codes));
    out += 4;
  } while (targets != 0);
  return end;
}

template <class AnyBoard>
uint16_t* add_all_attacks(Attackers& attackers, uint16_t* out,
                          std::type_identity<AnyBoard> /*level*/) {
  for (size_t i = 0; i < attackers.size; ++i) {
    attackers.starts[i] = out;
    out = add_attacks(attackers.first_code[i], attackers.targets[i], out);
  }
  return out;
}

template <class AnyBoard>
void list_attacks(const PairTable& table, std::span<const AnyBoard> boards, Attackers& attackers,
                  PairLists& lists) {
  std::array<Targets, kGroup> targets;
  std::array<size_t, kGroup> ends;
  size_t size = 0;
  for (size_t k = 0; k < boards.size(); ++k) {
    const Squares& board = boards[k].by_square;
    targets[k] = targets_in(table, board.of_type);
    const chess::Bitboard squares = attackers_among(board.of_type, board.black, targets[k]);
    std::memset(&attackers.position[size], static_cast<int>(k), 32);
    ends[k] = size = list_squares(squares, &attackers.square[size]) - attackers.square.data();
  }

  attackers.size = size;
  for (size_t i = 0; i < size; ++i) {
    const size_t k = attackers.position[i];
    const uint8_t from = attackers.square[i];
    const uint8_t piece = boards[k].by_square.piece_on[from];
    attackers.first_code[i] = static_cast<uint16_t>(make_pair_code(piece, from, 0));
    attackers.occupied[i] = boards[k].occupied;
    attackers.targets[i] = table.reach(piece, from) & targets[k][piece / 2];
  }
  drop_blocked_targets(attackers, std::type_identity<AnyBoard>());

  uint16_t* const out =
      add_all_attacks(attackers, lists.codes.data(), std::type_identity<AnyBoard>());
  attackers.starts[size] = out;
  for (size_t k = 0; k < boards.size(); ++k)
    lists.starts[k + 1] = static_cast<uint16_t>(attackers.starts[ends[k]] - lists.codes.data());
  lists.end_list(boards.size() - 1, out);
}

// There are from 1 to kGroup boards, laid out.
template <class AnyBoard>
void list_pairs(const PairTable& table, std::span<const AnyBoard> boards, Attackers& scratch,
                PairLists& lists) {
  if (table.kind() == PairTable::Kind::kAttacks) return list_attacks(table, boards, scratch, lists);
  for (size_t k = 0; k < boards.size(); ++k)
    lists.end_list(k, add_pawn_pairs(boards[k], table.files_apart(), lists.start_of(k)));
}

}  // namespace sparsefeed::features
