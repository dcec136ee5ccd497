#include "features/feature_set.h"

#include <xxhash.h>

#include "base/error.h"

namespace sparsefeed::features {
namespace {

using Kind = FeaturePart::Kind;

constexpr std::string_view kKingBuckets = "KingBuckets";

KingPiece named_king_piece(std::string_view name, chess::Convention convention,
                           std::span<const uint32_t> king_buckets) {
  if (name == "Chess768") return KingPiece::chess768();
  if (name == kKingBuckets) return KingPiece::king_buckets(king_buckets);

  const bool factorized = name.ends_with('^');
  const std::string_view base = name.substr(0, name.size() - (factorized ? 1 : 0));
  if (base == "HalfKP") return KingPiece::half_kp(factorized);
  if (base == "HalfKA") return KingPiece::half_ka(factorized);
  if (base == "HalfKAv2") return KingPiece::half_ka_v2(factorized);
  if (base == "HalfKAv2_hm") {
    // The 2026 trainer factorizes inside its model.
    return convention == chess::Convention::kNnue2026 ? KingPiece::half_ka_v2_hm_2026()
                                                      : KingPiece::half_ka_v2_hm_2025(factorized);
  }
  fail(ErrorKind::kInvalidArgument,
       "unknown feature set {}; known are HalfKP, HalfKA, HalfKAv2 and HalfKAv2_hm (each also with "
       "^), Full_Threats, PP_3Wide, Chess768 and KingBuckets, and sums such as A+B. For others, "
       "write a PieceFeatures, AttackFeatures or PawnPairFeatures",
       quote(name));
}

FeatureBlock named_block(const std::string& name, chess::Convention convention,
                         std::span<const uint32_t> king_buckets) {
  if (name == "Full_Threats")
    return {name, FullThreats::kInputs, FullThreats::kWidth, FullThreats()};
  if (name == "PP_3Wide") return {name, PawnPairs::kInputs, PawnPairs::kWidth, PawnPairs()};
  const KingPiece set = named_king_piece(name, convention, king_buckets);
  return {name, set.inputs(), set.width(), set};
}

PairTable::Kind pair_kind(Kind kind) {
  return kind == Kind::kAttacks ? PairTable::Kind::kAttacks : PairTable::Kind::kPawnPairs;
}

std::string hash_of(const void* bytes, size_t size) {
  const XXH128_hash_t hash = XXH3_128bits(bytes, size);
  return fmt::format(" {:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

FeatureSet::FeatureSet(std::span<const FeaturePart> parts, chess::Convention convention,
                       std::span<const uint32_t> king_buckets)
    : key_(to_string(convention)) {
  for (const FeaturePart& part : parts) {
    key_ += fmt::format(" +{} {}", part.name(), part.width);
    has_tables_ = has_tables_ || part.kind != Kind::kName;
    FeatureBlock& block = blocks_.emplace_back(
        part.kind == Kind::kName ? named_block(part.name(), convention, king_buckets)
                                 : FeatureBlock{part.name(), part.inputs, part.width, part});
    block.offset = inputs_;
    inputs_ += block.inputs;
    width_ += block.width;
    is_wide_ = is_wide_ || features::is_wide(block.inputs);
    const auto* king_piece = std::get_if<KingPiece>(&block.encoder);
    has_values_ = has_values_ || (king_piece != nullptr && king_piece->has_king_feature());
  }
  if (!king_buckets.empty() &&
      std::ranges::count(blocks_, kKingBuckets, &FeatureBlock::name) == 0) {
    fail(ErrorKind::kInvalidArgument, "king_buckets is given, but the feature set has no {}",
         kKingBuckets);
  }
  for (const uint32_t bucket : king_buckets) key_ += fmt::format(" {}", bucket);
}

FeatureSet FeatureSet::from_file(std::string bytes, chess::Convention convention,
                                 std::span<const uint32_t> king_buckets) {
  const auto file = std::make_shared<const std::string>(std::move(bytes));
  FeatureSet set(parse_features_file(*file), convention, king_buckets);
  if (set.has_tables_) {
    set.hashes_ = hash_of(file->data(), file->size());
    set.file_ = file;
  }
  return set;
}

FeatureSet FeatureSet::unpacked() const {
  FeatureSet set = *this;
  if (!file_) return set;
  set.file_.reset();
  set.hashes_.clear();
  for (FeatureBlock& block : set.blocks_) {
    if (const auto* part = std::get_if<FeaturePart>(&block.encoder))
      block.encoder = set.unpack(*part);
  }
  return set;
}

FeatureBlock::Encoder FeatureSet::unpack(const FeaturePart& part) {
  const std::vector<int32_t> entries = part.unpack();
  const IndexTable table{part.inputs, entries};
  hashes_ += hash_of(entries.data(), entries.size() * sizeof(int32_t));
  if (part.kind != Kind::kPieces) {
    auto pairs = std::make_shared<const PairTable>(pair_kind(part.kind), table);
    bytes_ += pairs->bytes();
    return pairs;
  }
  if (const std::optional<KingPiece> fitted = KingPiece::fit(table)) return *fitted;
  auto pieces = std::make_shared<const PieceTable>(table);
  bytes_ += pieces->bytes();
  return pieces;
}

std::pair<size_t, size_t> FeatureSet::bytes_to_unpack() const {
  size_t kept = 0;
  size_t scratch = 0;
  for (const FeatureBlock& block : blocks_) {
    const auto* part = std::get_if<FeaturePart>(&block.encoder);
    if (part == nullptr) continue;
    const size_t entries = sizeof(int32_t) * part->entry_count();
    scratch = std::max(scratch, entries);
    kept += part->kind == Kind::kPieces ? entries
                                        : PairTable::bytes_for(pair_kind(part->kind), part->inputs);
  }
  return {kept, scratch};
}

}  // namespace sparsefeed::features
