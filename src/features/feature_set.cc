#include "features/feature_set.h"

#include "base/error.h"

namespace sparsefeed::features {
namespace {

using Encoder = decltype(FeatureBlock::encoder);

constexpr std::string_view kKingBuckets = "KingBuckets";

Encoder make_encoder(std::string_view name, chess::Convention convention,
                     std::span<const uint32_t> king_buckets) {
  if (name == "Full_Threats") return Threats();
  if (name == "PP_3Wide") return PawnPairs();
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
       "^), Full_Threats, PP_3Wide, Chess768 and KingBuckets, and sums such as A+B",
       quote(name));
}

}  // namespace

FeatureSet::FeatureSet(std::string_view names, chess::Convention convention,
                       std::span<const uint32_t> king_buckets)
    : key_(fmt::format("{} {}", names, to_string(convention))) {
  for (size_t start = 0; start <= names.size();) {
    if (blocks_.size() == kMaxBlocks) {
      fail(ErrorKind::kLimit, "the feature set {} has more than {} parts", quote(names),
           kMaxBlocks);
    }
    const size_t end = std::min(names.find('+', start), names.size());
    const std::string_view name = names.substr(start, end - start);
    const Encoder encoder = make_encoder(name, convention, king_buckets);
    const int inputs = std::visit([](const auto& set) { return set.inputs(); }, encoder);
    blocks_.push_back({std::string(name), inputs_, inputs, encoder});
    inputs_ += inputs;
    width_ += std::visit([](const auto& set) { return set.width(); }, encoder);
    const auto* king_piece = std::get_if<KingPiece>(&encoder);
    has_values_ = has_values_ || (king_piece != nullptr && king_piece->has_king_feature());
    start = end + 1;
  }
  if (!king_buckets.empty() &&
      std::ranges::count(blocks_, kKingBuckets, &FeatureBlock::name) == 0) {
    fail(ErrorKind::kInvalidArgument, "king_buckets is given, but the feature set {} has no {}",
         quote(names), kKingBuckets);
  }
  for (const uint32_t bucket : king_buckets) key_ += fmt::format(" {}", bucket);
}

}  // namespace sparsefeed::features
