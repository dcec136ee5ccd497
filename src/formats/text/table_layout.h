// How a table of positions is laid out, as its first rows tell.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "chess/fields.h"
#include "formats/interpretation.h"
#include "storage/file.h"

namespace sparsefeed::formats::table {

inline constexpr uint64_t kSampleBytes = 128 << 10;

enum class Role : uint8_t { kFen, kMove, kScore, kMate, kPly, kResult };

// What a loss, a draw and a win are.
enum class ResultScale : uint8_t { kZeroToOne, kMinusOneToOne, kZeroToTwo };

struct Layout {
  // From the first kSampleBytes. Any file has one, though it may fit none of its lines.
  static Layout of(const ByteSource& file);

  std::optional<size_t> column(Role role) const { return columns[static_cast<size_t>(role)]; }

  // For people: "commas, a header; fen, score; White's scores".
  std::string describe(const Interpretation& interpretation) const;

  char separator = ',';
  size_t fen_words = 0;                          // if the separator is a space
  uint64_t first_row = 0;                        // the offset after the titles and the header
  size_t width = 1;                              // in cells
  std::string fen_heading;                       // empty without a header
  std::array<std::optional<size_t>, 6> columns;  // by Role

  ResultScale result_scale = ResultScale::kZeroToOne;
  bool is_scale_guessed = false;  // the sample has only results that other scales have too
  View score_view = View::kWhite;
  View result_view = View::kWhite;

  // Columns that are not read, though they look like a score or a result that the table lacks.
  std::vector<std::pair<chess::Field, size_t>> unread;
  // Why the table must be refused, if its columns can be read in more than one way.
  std::string ambiguity;
  // "FEN | score | result" without a header is a format of its own.
  bool is_bullet_text = false;
};

}  // namespace sparsefeed::formats::table
