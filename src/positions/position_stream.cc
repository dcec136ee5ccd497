#include "positions/position_stream.h"

#include "positions/opening.h"
#include "stream/single_batch.h"

namespace sparsefeed::positions {
namespace {

struct UnpackedTables final : stream::Product {
  explicit UnpackedTables(features::FeatureSet unpacked) : set(std::move(unpacked)) {}

  size_t bytes() const override { return set.bytes(); }
  Retention retention() const override { return Retention::kLasting; }

  features::FeatureSet set;
};

}  // namespace

stream::Spec position_stream(const Resources& resources, OrderSettings settings,
                             std::shared_ptr<const PositionEncoder> encoder,
                             stream::Reading reading, std::optional<stream::Identity> resume,
                             stream::Changes changes) {
  settings.validate();
  reading.batching.validate();
  stream::Resumption resumption(std::move(resume));
  resumption.changes = changes;
  // Changes are settled once, and the client then asks with the state that has come of them.
  if (changes == stream::Changes::kAdopt) reading.batch_limit = 0;
  return {
      .open = [resources, settings = std::move(settings), needs = encoder->needs(), resumption,
               start =
                   reading.start] { return open(resources, settings, needs, resumption, start); },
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
