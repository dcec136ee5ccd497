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

features::BatchLayout to_layout(const v1::Features& wanted, Convention convention) {
  const std::vector<uint32_t> king_buckets(wanted.king_buckets().begin(),
                                           wanted.king_buckets().end());
  return {features::FeatureSet(wanted.names(), convention, king_buckets),
          wanted.side_to_move_first(), wanted.output_buckets()};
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

CallPlan open_stream(const v1::PositionStreamRequest& wanted,
                     std::shared_ptr<const positions::PositionEncoder> encoder,
                     const Catalog& catalog) {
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
  return {
      .spec = position_stream({catalog.roots, catalog.disk_cache, catalog.memory_bytes}, settings,
                              std::move(encoder), reading, resumed_identity(wanted.reading())),
      .data = selection.name,
      .unit = "positions",
      .sends_progress = wanted.reading().report_progress()};
}

}  // namespace

CallPlan stream_positions(const std::string& request, const Catalog& catalog) {
  v1::PositionStreamRequest wanted;
  parse_stream_request(request, wanted);
  const features::BatchLayout layout =
      to_layout(wanted.features(), to_convention(wanted.convention()));
  CallPlan plan = open_stream(wanted, positions::feature_encoder(layout), catalog);
  plan.opened = describe(layout.features);
  return plan;
}

CallPlan stream_fens(const std::string& request, const Catalog& catalog) {
  v1::PositionStreamRequest wanted;
  parse_stream_request(request, wanted);
  if (wanted.has_features())
    fail(ErrorKind::kInvalidArgument, "a stream of FENs takes no features");
  return open_stream(wanted, positions::fen_encoder(), catalog);
}

CallPlan features_from_fens(const std::string& request, const Catalog& /*catalog*/) {
  v1::FensRequest wanted;
  parse_request(request, wanted);
  const features::BatchLayout layout =
      to_layout(wanted.features(), to_convention(wanted.convention()));
  auto& fens = *wanted.mutable_fens();
  return {.spec = positions::fen_batch(
              {std::make_move_iterator(fens.begin()), std::make_move_iterator(fens.end())}, layout),
          .opened = describe(layout.features),
          .is_single = true};
}

}  // namespace sparsefeed::server
