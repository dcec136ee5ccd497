#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "chess/fields.h"

namespace sparsefeed::formats {

// What the user says about some files that their bytes do not.
struct Interpretation {
  enum class ResultView : uint8_t { kWhite, kSideToMove };

  // What stands in for a field that an entry lacks. Score and result are for the side to move, and
  // are not scaled. `validate` checks the ranges.
  struct Fill {
    std::optional<std::string> move;  // only "0000", which is no move
    std::optional<int64_t> score;
    std::optional<int64_t> ply;
    std::optional<int64_t> result;

    chess::Fields fields() const;
    bool operator==(const Fill&) const = default;
  };

  // Throws unless `name` is "white" or "side_to_move".
  static ResultView parse_result_view(std::string_view name);

  void validate() const;

  // The settings other than the format that are not at their defaults, by name.
  std::map<std::string, std::string> describe() const;

  bool operator==(const Interpretation&) const = default;

  std::string format;                     // empty to detect it
  double score_scale = 1;                 // mate scores and the mark for "no score" are not scaled
  std::optional<ResultView> result_view;  // for formats that leave it open
  Fill fill;
};

}  // namespace sparsefeed::formats
