// What a pawn is in a file's scores, in what the rules see, and in what is delivered.
#pragma once

#include <optional>
#include <string>

#include "formats/detection.h"

namespace sparsefeed::formats {

// Whether the file's scores are in pawns, which its reader then turns into centipawns.
bool is_in_pawns(const Format& format, const Interpretation& interpretation);

filter::Labels labels_of(const Format& format, const Interpretation& interpretation);

// The unit of a stream's or an export's scores. Files may differ in it only by the user's word.
class DeliveredUnit {
 public:
  // Throws if the files so far differ, and one of them has neither `pawn` nor `score_scale`.
  void add(const std::string& file_name, const Detection& detection,
           const Interpretation& interpretation);

  // None if the files differ, or have no scores.
  std::optional<double> pawn() const;

 private:
  struct File {
    std::string name;
    double pawn = 0;
  };

  std::optional<File> least_;
  std::optional<File> most_;
  std::optional<std::string> unstated_;  // the first file with neither option
};

}  // namespace sparsefeed::formats
