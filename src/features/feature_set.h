#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "features/king_piece.h"
#include "features/pawn_pairs.h"
#include "features/threats.h"

namespace sparsefeed::features {

// One of the names in "A+B+C". Its indices fit 16 bits before `offset` is added.
struct FeatureBlock {
  std::string name;
  int offset = 0;
  int inputs = 0;
  std::variant<KingPiece, Threats, PawnPairs> encoder;
};

// A network's sparse inputs. Immutable, so thread-safe.
class FeatureSet {
 public:
  static constexpr size_t kMaxBlocks = 8;

  // `names` is such as "Full_Threats+HalfKAv2_hm". The table is for the block "KingBuckets".
  // Throws an Error that lists the known names.
  FeatureSet(std::string_view names, chess::Convention convention,
             std::span<const uint32_t> king_buckets = {});

  const std::vector<FeatureBlock>& blocks() const { return blocks_; }
  int inputs() const { return inputs_; }
  int width() const { return width_; }             // of a padded row
  bool has_values() const { return has_values_; }  // other than 1

  // Equal only for sets that give the same indices.
  const std::string& key() const { return key_; }

 private:
  std::string key_;
  std::vector<FeatureBlock> blocks_;
  int inputs_ = 0;
  int width_ = 0;
  bool has_values_ = false;
};

}  // namespace sparsefeed::features
