#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "chess/fields.h"

namespace sparsefeed::formats {

// Whose score or result a file gives.
enum class View : uint8_t { kWhite, kSideToMove };

std::string_view to_string(View view);

// Throws, naming `option`, unless `name` is "white" or "side_to_move".
View parse_view(std::string_view option, std::string_view name);

// What the user says about some files that their bytes do not.
struct Interpretation {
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

  void validate() const;

  // The settings, but for the format, that change what is read, by name.
  std::map<std::string, std::string> describe() const;

  // The settings that change only what is refused, likewise.
  std::map<std::string, std::string> describe_permissions() const;

  // Makes explicit what release 1 did, for a run that began with it.
  void take_release_1_defaults();

  bool operator==(const Interpretation&) const = default;

  std::string format;                 // empty to detect it
  std::optional<double> pawn;         // in the file's scores; by default the format's
  std::optional<double> score_scale;  // of what is delivered
  std::optional<View> score_view;     // these two are for formats that leave them open
  std::optional<View> result_view;
  bool round_results = false;
  Fill fill;

  // Only `take_release_1_defaults` changes these.
  bool rules_see_scaled_scores = false;  // and `pawn` plays no part
  bool fills_marks = true;               // `fill.score` also stands in for the mark 32002
  bool checks_labels = true;             // against a sample, and against the other files' units
};

}  // namespace sparsefeed::formats
