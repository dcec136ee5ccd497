#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sparsefeed::features {

// One term of a sum of feature sets.
struct FeaturePart {
  enum class Kind : uint8_t { kName, kPieces, kAttacks, kPawnPairs };

  // Such as "AttackFeatures(79856)".
  std::string name() const;

  size_t entry_count() const;
  // A table's entries. Throws if they are damaged or out of range.
  std::vector<int32_t> unpack() const;

  Kind kind = Kind::kName;
  int inputs = 0;  // these two are 0 for a name
  int width = 0;
  std::string_view contents;  // the name, or the packed table
};

inline constexpr size_t kMaxFeatureParts = 8;
inline constexpr size_t kMaxFeaturesFileBytes = 32 << 20;
inline constexpr int kMaxTableInputs = 1 << 24;
inline constexpr int kMaxTableWidth = 255;

// The terms of "A+B+C", which must outlive them.
std::vector<FeaturePart> split_names(std::string_view names);

// The terms in the bytes of a features file, which must outlive them. It is quick, for it unpacks
// nothing. docs/features.md has the format.
std::vector<FeaturePart> parse_features_file(std::string_view bytes);

}  // namespace sparsefeed::features
