#include "positions/position_stream.h"
#include "server/service/methods/methods.h"
#include "server/service/methods/position_messages.h"
#include "server/service/methods/requests.h"
#include "sparsefeed/v1/positions.pb.h"

namespace sparsefeed::server {
namespace {

using chess::Convention;

Convention to_convention(v1::Convention convention) {
  return convention == v1::CONVENTION_NNUE_2025 ? Convention::kNnue2025 : Convention::kNnue2026;
}

features::FeatureSet to_feature_set(v1::Features& wanted, Convention convention) {
  const std::vector<uint32_t> king_buckets(wanted.king_buckets().begin(),
                                           wanted.king_buckets().end());
  if (wanted.file().empty()) {
    const bool is_none = wanted.boards() && wanted.names().empty() && king_buckets.empty();
    return is_none ? features::FeatureSet()
                   : features::FeatureSet(wanted.names(), convention, king_buckets);
  }
  if (!wanted.names().empty())
    fail(ErrorKind::kInvalidArgument, "the features have both names and a file; give one");
  return features::FeatureSet::from_file(std::move(*wanted.mutable_file()), convention,
                                         king_buckets);
}

// Takes the features file out of `wanted`.
features::BatchLayout to_layout(v1::Features& wanted, Convention convention) {
  return {to_feature_set(wanted, convention), wanted.side_to_move_first(), wanted.output_buckets(),
          wanted.boards()};
}

v1::Opened describe(const features::FeatureSet& set) {
  v1::Opened opened;
  v1::FeatureLayout& layout = *opened.mutable_features();
  layout.set_inputs(set.inputs());
  layout.set_width(set.width());
  for (const features::FeatureBlock& block : set.blocks()) {
    v1::FeatureLayout::Block& described = *layout.add_blocks();
    described.set_name(block.name);
    described.set_offset(block.offset);
    described.set_inputs(block.inputs);
  }
  return opened;
}

// Without a layout, it is a stream of FENs.
CallPlan open_stream(const v1::PositionStreamRequest& wanted,
                     const std::optional<features::BatchLayout>& layout, const Catalog& catalog) {
  const Convention convention = to_convention(wanted.convention());
  const Selection selection = select(wanted, catalog.datasets);
  positions::OrderSettings settings{.sources = selection.sources.list,
                                    .interpretations = selection.sources.interpretations,
                                    .blocks = {selection.part},
                                    .seed = wanted.seed(),
                                    .cyclic = !wanted.finite(),
                                    .shuffle = !wanted.unshuffled()};
  if (catalog.datasets.contains(selection.name) && !wanted.interpretations().empty()) {
    fail(ErrorKind::kInvalidArgument,
         "{} is a dataset, so the server's configuration says how it is read",
         quote(selection.name));
  }
  for (const auto& [pattern, given] : wanted.interpretations())
    settings.interpretations[pattern] = to_interpretation(given);
  if (const auto filter =
          wanted.has_filter() ? fields_of(wanted.filter()) : selection.default_filter)
    settings.filter = config::to_settings(*filter, convention);
  if (wanted.has_shuffle_window()) settings.shuffle_window = wanted.shuffle_window();
  const stream::Reading reading = to_reading(wanted.reading());
  const auto spec_with =
      [resources = positions::Resources{catalog.roots, catalog.disk_cache, catalog.memory_bytes},
       settings = std::move(settings), reading, resume = resumed_identity(wanted.reading())](
          std::shared_ptr<const positions::PositionEncoder> encoder) {
        return position_stream(resources, settings, std::move(encoder), reading, resume);
      };
  const auto spec_for = [spec_with](features::BatchLayout complete) {
    return spec_with(positions::feature_encoder(std::move(complete)));
  };
  return {.spec = layout ? positions::with_tables(*layout, reading, spec_for)
                         : spec_with(positions::fen_encoder()),
          .data = selection.name,
          .unit = "positions",
          .sends_progress = wanted.reading().report_progress()};
}

}  // namespace

CallPlan stream_positions(const std::string& request, const Catalog& catalog) {
  v1::PositionStreamRequest wanted;
  parse_stream_request(request, wanted);
  const features::BatchLayout layout =
      to_layout(*wanted.mutable_features(), to_convention(wanted.convention()));
  CallPlan plan = open_stream(wanted, layout, catalog);
  plan.opened = describe(layout.features);
  return plan;
}

CallPlan stream_fens(const std::string& request, const Catalog& catalog) {
  v1::PositionStreamRequest wanted;
  parse_stream_request(request, wanted);
  if (wanted.has_features())
    fail(ErrorKind::kInvalidArgument, "a stream of FENs takes no features");
  return open_stream(wanted, std::nullopt, catalog);
}

CallPlan features_from_fens(const std::string& request, const Catalog& /*catalog*/) {
  v1::FensRequest wanted;
  parse_request(request, wanted);
  const features::BatchLayout layout =
      to_layout(*wanted.mutable_features(), to_convention(wanted.convention()));
  const auto fens = std::make_shared<std::vector<std::string>>(
      std::make_move_iterator(wanted.mutable_fens()->begin()),
      std::make_move_iterator(wanted.mutable_fens()->end()));
  const auto spec_for = [fens](features::BatchLayout complete) {
    return positions::fen_batch(std::move(*fens), std::move(complete));
  };
  return {.spec = positions::with_tables(layout, {}, spec_for),
          .opened = describe(layout.features),
          .is_single = true};
}

}  // namespace sparsefeed::server
