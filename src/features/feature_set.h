#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "features/features_file.h"
#include "features/full_threats.h"
#include "features/king_piece.h"
#include "features/pair_table.h"
#include "features/pawn_pairs.h"
#include "features/piece_table.h"

namespace sparsefeed::features {

// One term of a sum, ready for the kernels. Its indices start at 0, and clients add `offset`.
struct FeatureBlock {
  // A FeaturePart is a table that is still packed.
  using Encoder = std::variant<KingPiece, FullThreats, PawnPairs, std::shared_ptr<const PieceTable>,
                               std::shared_ptr<const PairTable>, FeaturePart>;

  std::string name;
  int inputs = 0;
  int width = 0;
  Encoder encoder;
  int offset = 0;
};

// A network's sparse inputs. Immutable, so thread-safe.
class FeatureSet {
 public:
  // No features at all.
  FeatureSet() = default;

  // `names` is such as "Full_Threats+HalfKAv2_hm", and the buckets are for the name "KingBuckets".
  // Throws an Error that lists the known names.
  FeatureSet(std::string_view names, chess::Convention convention,
             std::span<const uint32_t> king_buckets = {})
      : FeatureSet(split_names(names), convention, king_buckets) {}

  // From the bytes of a features file. It is quick, for it leaves the tables packed.
  static FeatureSet from_file(std::string bytes, chess::Convention convention,
                              std::span<const uint32_t> king_buckets = {});

  // The same set, ready for the kernels. It takes up to some tens of milliseconds for a table.
  FeatureSet unpacked() const;
  // The most memory that `unpacked` takes, for good and besides for a while. 0 if no table is
  // packed.
  std::pair<size_t, size_t> bytes_to_unpack() const;
  // Of the tables that were unpacked.
  size_t bytes() const { return bytes_; }

  const std::vector<FeatureBlock>& blocks() const { return blocks_; }
  int inputs() const { return inputs_; }
  int width() const { return width_; }             // of a padded row
  bool has_values() const { return has_values_; }  // other than 1
  bool has_tables() const { return has_tables_; }  // then a position's rows may differ in length
  bool is_wide() const { return is_wide_; }        // some block's indices pass 16 bits

  // Equal only for sets that give the same indices.
  std::string key() const { return key_ + hashes_; }

 private:
  FeatureSet(std::span<const FeaturePart> parts, chess::Convention convention,
             std::span<const uint32_t> king_buckets);

  FeatureBlock::Encoder unpack(const FeaturePart& part);

  std::string key_;
  std::string hashes_;                       // of the tables, as they are now
  std::shared_ptr<const std::string> file_;  // while its tables are packed
  std::vector<FeatureBlock> blocks_;
  size_t bytes_ = 0;
  int inputs_ = 0;
  int width_ = 0;
  bool has_values_ = false;
  bool has_tables_ = false;
  bool is_wide_ = false;
};

}  // namespace sparsefeed::features
