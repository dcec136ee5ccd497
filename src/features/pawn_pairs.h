#pragma once

#include <algorithm>

#include "features/board.h"

namespace sparsefeed::features {

// PP_3Wide: a feature for each pair of pawns on the same or neighbouring files.
class PawnPairs {
 public:
  static constexpr int inputs() { return 96 * 95 / 2; }
  static constexpr int width() { return 128; }

  int write(const Board& board, const Rows& rows) const {
    // Sorted by file, a pawn's partners are the run that follows it, up to the next file's end.
    std::array<int, 10> file_starts{};
    for (uint32_t rest = board.pawn_places; rest != 0; rest &= rest - 1) {
      ++file_starts[board.squares[std::countr_zero(rest)] % 8 + 1];
    }
    for (size_t file = 1; file < file_starts.size(); ++file)
      file_starts[file] += file_starts[file - 1];

    std::array<int, 10> free_places = file_starts;
    std::array<int, 32> run_ends;
    std::array<std::array<uint16_t, 32 + kRun>, 2> ids{};
    const std::array masks = {
        upright_and_mirrored(chess::Color::kWhite, board.king(chess::Color::kWhite)),
        upright_and_mirrored(chess::Color::kBlack, board.king(chess::Color::kBlack))};
    for (uint32_t rest = board.pawn_places; rest != 0; rest &= rest - 1) {
      const int piece = std::countr_zero(rest);
      const int square = board.squares[piece];
      const int place = free_places[square % 8]++;
      run_ends[place] = file_starts[square % 8 + 2];
      for (const int view : {0, 1}) {
        ids[view][place] =
            static_cast<uint16_t>(48 * (board.black[piece] ^ view) + (square ^ masks[view]) - 8);
      }
    }

    int size = 0;
    for (int pawn = 0; pawn < file_starts.back(); ++pawn) {
      int partner = pawn + 1;
      do {
        for (const int view : {0, 1})
          write_run(ids[view][pawn], &ids[view][partner], rows[view] + size);
        size += std::min(kRun, run_ends[pawn] - partner);
        partner += kRun;
      } while (partner < run_ends[pawn]);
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
