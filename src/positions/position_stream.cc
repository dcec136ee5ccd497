#include "positions/position_stream.h"

#include <algorithm>

#include "positions/opening.h"
#include "stream/single_batch.h"

namespace sparsefeed::positions {
namespace {

// Real positions have some twenty features per block, and twice that in a factorized one.
uint64_t bytes_per_row(const features::BatchLayout& layout) {
  uint64_t indices = 0;
  for (const features::FeatureBlock& block : layout.features.blocks()) {
    // A user's table may count every pair.
    const bool is_large =
        block.name.ends_with('^') || (layout.features.has_tables() && block.width > 32);
    indices += is_large ? std::max(44, block.width / 2) : 22;
  }
  return 8 + (layout.boards ? 64 : 0) + (layout.features.is_wide() ? 8 : 4) * indices;
}

struct UnpackedTables final : stream::Product {
  explicit UnpackedTables(features::FeatureSet unpacked) : set(std::move(unpacked)) {}

  size_t bytes() const override { return set.bytes(); }
  Retention retention() const override { return Retention::kLasting; }

  features::FeatureSet set;
};

std::vector<const chess::Record*> records_in(std::span<const PositionEncoder::Items> slices) {
  std::vector<const chess::Record*> records;
  for (const auto& [slice, window] : slices) {
    const auto part = std::span(window.order).subspan(slice.begin, slice.count);
    records.insert(records.end(), part.begin(), part.end());
  }
  return records;
}

class FenEncoder final : public PositionEncoder {
 public:
  std::string key() const override { return "fens"; }
  formats::Needs needs() const override { return {{{chess::Field::kPly}, "the batch's FENs"}}; }
  uint64_t batch_bytes(const PositionOrder& /*order*/, uint64_t items) const override {
    return items * 72;
  }
  Arrays encode(const PositionOrder& /*order*/, std::span<const Items> slices) const override {
    return features::build_text_batch(records_in(slices));
  }
};

class FeatureEncoder final : public PositionEncoder {
 public:
  explicit FeatureEncoder(features::BatchLayout layout) : layout_(std::move(layout)) {}

  std::string key() const override {
    return fmt::format("{} {} {} {}", layout_.features.key(), layout_.side_to_move_first,
                       layout_.output_buckets, layout_.boards);
  }

  uint64_t batch_bytes(const PositionOrder& /*order*/, uint64_t items) const override {
    return items * bytes_per_row(layout_);
  }

  Arrays encode(const PositionOrder& /*order*/, std::span<const Items> slices) const override {
    return features::build_batch(layout_, records_in(slices));
  }

 private:
  features::BatchLayout layout_;
};

}  // namespace

std::shared_ptr<const PositionEncoder> feature_encoder(features::BatchLayout layout) {
  layout.validate();
  return std::make_shared<FeatureEncoder>(std::move(layout));
}

std::shared_ptr<const PositionEncoder> fen_encoder() { return std::make_shared<FenEncoder>(); }

stream::Spec position_stream(const Resources& resources, OrderSettings settings,
                             std::shared_ptr<const PositionEncoder> encoder,
                             const stream::Reading& reading,
                             std::optional<stream::Identity> resume) {
  settings.validate();
  reading.batching.validate();
  formats::Needs needs = needs_of(settings);
  std::ranges::move(encoder->needs(), std::back_inserter(needs));
  return {.open = [resources, settings = std::move(settings), needs = std::move(needs),
                   resumption = stream::Resumption(
                       std::move(resume))] { return open(resources, settings, needs, resumption); },
          .encoder = std::move(encoder),
          .reading = reading};
}

stream::Spec with_tables(features::BatchLayout layout, const stream::Reading& reading,
                         std::function<stream::Spec(features::BatchLayout)> make_spec) {
  const features::FeatureSet packed = std::exchange(layout.features, {});
  const auto spec_for = [layout,
                         make_spec = std::move(make_spec)](const features::FeatureSet& set) {
    features::BatchLayout complete = layout;
    complete.features = set;
    return make_spec(std::move(complete));
  };
  const auto [kept, scratch] = packed.bytes_to_unpack();
  if (kept == 0) return spec_for(packed);
  return {.reading = reading,
          .prerequisite = stream::Prerequisite{
              .key = packed.key(),
              .subject = "the feature set, with its tables,",
              .bytes = kept,
              .scratch_bytes = scratch,
              .make = [packed] { return std::make_shared<UnpackedTables>(packed.unpacked()); },
              .then =
                  [spec_for](const stream::Product& tables) {
                    return spec_for(static_cast<const UnpackedTables&>(tables).set);
                  }}};
}

stream::Spec fen_batch(std::vector<std::string> fens, features::BatchLayout layout) {
  layout.validate();
  if (fens.size() > kMaxFens) {
    fail(ErrorKind::kLimit, "there are {} FENs; send at most {} in one call", fens.size(),
         kMaxFens);
  }
  const auto shared = std::make_shared<std::vector<std::string>>(std::move(fens));
  return stream::single_batch([shared, layout = std::move(layout)] {
    return stream::SingleBatch{shared->size() * bytes_per_row(layout), [shared, layout] {
                                 return features::build_batch_from_fens(layout, *shared);
                               }};
  });
}

}  // namespace sparsefeed::positions
