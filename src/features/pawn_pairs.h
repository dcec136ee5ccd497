#pragma once

#include <algorithm>

#include "features/board.h"

namespace sparsefeed::features {

// A position's pawns by file, and within one by rank. So a pawn's partners, those after it that are
// at most some files away, are a run that starts right after it.
struct PawnsByFile {
  // Calls `put(place, colour, square)` for each.
  PawnsByFile(const Board& board, int files_apart, const auto& put) {
    std::array<int, 16> file_starts{};
    for (uint32_t rest = board.pawn_places; rest != 0; rest &= rest - 1)
      ++file_starts[board.squares[std::countr_zero(rest)] % 8 + 1];
    for (int file = 1; file <= 8 + files_apart; ++file) file_starts[file] += file_starts[file - 1];
    size = file_starts[8];

    std::array<int, 8> free_places;
    std::copy_n(file_starts.begin(), 8, free_places.begin());
    for (uint32_t rest = board.pawn_places; rest != 0; rest &= rest - 1) {
      const int piece = std::countr_zero(rest);
      const int square = board.squares[piece];
      const int place = free_places[square % 8]++;
      run_ends[place] = file_starts[square % 8 + files_apart + 1];
      put(place, board.black[piece], square);
    }
  }

  std::array<int, 32> run_ends;
  int size;
};

// PP_3Wide: a feature for each pair of pawns on the same or neighbouring files.
class PawnPairs {
 public:
  static constexpr int kInputs = 96 * 95 / 2;
  static constexpr int kWidth = 128;
  static constexpr int kFilesApart = 1;

  int write(const Board& board, const Rows<uint16_t>& rows) const {
    using enum chess::Color;
    std::array<std::array<uint16_t, 32 + kRun>, 2> ids{};
    const std::array masks = {upright_and_mirrored(kWhite, board.king(kWhite)),
                              upright_and_mirrored(kBlack, board.king(kBlack))};
    const PawnsByFile sorted(board, kFilesApart, [&](int place, int color, int square) {
      for (const int view : {0, 1})
        ids[view][place] = static_cast<uint16_t>(48 * (color ^ view) + (square ^ masks[view]) - 8);
    });

    int size = 0;
    for (int pawn = 0; pawn < sorted.size; ++pawn) {
      int partner = pawn + 1;
      do {
        for (const int view : {0, 1})
          write_run(ids[view][pawn], &ids[view][partner], rows[view] + size);
        size += std::min(kRun, sorted.run_ends[pawn] - partner);
        partner += kRun;
      } while (partner < sorted.run_ends[pawn]);
    }
    return size;
  }

 private:
  static constexpr int kRun = 8;

  // Always a whole run, which is one vector operation; the caller counts the part that is real.
  static void write_run(uint16_t id, const uint16_t* partners, uint16_t* out) {
    using Run = int16_t __attribute__((vector_size(2 * kRun)));
    const Run own = Run{} + static_cast<int16_t>(id);
    Run others;
    std::memcpy(&others, partners, sizeof(others));
    const Run high = own > others ? own : others;
    const Run indices = (high * (high - 1) >> 1) + (own + others - high);
    std::memcpy(out, &indices, sizeof(indices));
  }
};

}  // namespace sparsefeed::features
