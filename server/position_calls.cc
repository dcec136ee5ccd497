#include "server/calls.h"
#include "server/requests.h"
#include "sparsefeed/v1/positions.pb.h"
#include "stream/positions/position_stream.h"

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
  for (const features::Block& block : set.blocks()) {
    v1::FeatureLayout::Block& described = *layout.add_blocks();
    described.set_name(block.name);
    described.set_offset(block.offset);
    described.set_inputs(block.inputs);
  }
  return opened;
}

filter::Settings to_settings(const v1::Filter& given, Convention convention) {
  if (convention == Convention::kNnue2025 &&
      (given.has_pc_y0() || given.has_pc_y1() || given.has_pc_y2() || given.has_pc_y3() ||
       given.has_pc_y4())) {
    fail(ErrorKind::kInvalidArgument,
         "filter: pc_y0 to pc_y4 are for nnue-2026; the piece-count target of nnue-2025 is fixed");
  }
  filter::Settings settings = filter::Settings::defaults(convention);
#define SPARSEFEED_TAKE(field, setting) \
  if (given.has_##field()) settings.setting = given.field()
  SPARSEFEED_TAKE(filtered, filtered);
  SPARSEFEED_TAKE(random_fen_skipping, random_fen_skipping);
  SPARSEFEED_TAKE(wld_filtered, wld_filtered);
  SPARSEFEED_TAKE(early_fen_skipping, early_fen_skipping);
  SPARSEFEED_TAKE(soft_early_fen_skipping, soft_early_fen_skipping);
  SPARSEFEED_TAKE(simple_eval_skipping, simple_eval_skipping);
  SPARSEFEED_TAKE(pc_y0, pc_y[0]);
  SPARSEFEED_TAKE(pc_y1, pc_y[1]);
  SPARSEFEED_TAKE(pc_y2, pc_y[2]);
  SPARSEFEED_TAKE(pc_y3, pc_y[3]);
  SPARSEFEED_TAKE(pc_y4, pc_y[4]);
  SPARSEFEED_TAKE(ply_x1, ply_curve[0].x);
  SPARSEFEED_TAKE(ply_y1, ply_curve[0].y);
  SPARSEFEED_TAKE(ply_x2, ply_curve[1].x);
  SPARSEFEED_TAKE(ply_y2, ply_curve[1].y);
  SPARSEFEED_TAKE(ply_x3, ply_curve[2].x);
  SPARSEFEED_TAKE(ply_y3, ply_curve[2].y);
  SPARSEFEED_TAKE(ply_x4, ply_curve[3].x);
  SPARSEFEED_TAKE(ply_y4, ply_curve[3].y);
  SPARSEFEED_TAKE(skip_no_score, skip_no_score);
  SPARSEFEED_TAKE(skip_placeholder_zero, skip_placeholder_zero);
  SPARSEFEED_TAKE(balance_piece_counts, balance_piece_counts);
#undef SPARSEFEED_TAKE
  return settings;
}

formats::Interpretation to_interpretation(const v1::Interpretation& given) {
  formats::Interpretation result{.format = given.format()};
  if (given.has_score_scale()) result.score_scale = given.score_scale();
  if (given.has_result_view())
    result.result_view = formats::Interpretation::parse_result_view(given.result_view());
  if (given.has_fill_move()) result.fill.move = given.fill_move();
  if (given.has_fill_score()) result.fill.score = given.fill_score();
  if (given.has_fill_ply()) result.fill.ply = given.fill_ply();
  if (given.has_fill_result()) result.fill.result = given.fill_result();
  return result;
}

Call open_stream(const v1::PositionStreamRequest& wanted,
                 std::shared_ptr<const stream::Encoder> encoder, const Roots& roots) {
  const Convention convention = to_convention(wanted.convention());
  stream::PositionOrderSettings settings{.sources = to_sources(wanted.sources()),
                                         .part = part_of(wanted),
                                         .seed = wanted.seed(),
                                         .cyclic = !wanted.finite(),
                                         .shuffle = !wanted.unshuffled()};
  for (const auto& [pattern, given] : wanted.interpretations())
    settings.interpretations[pattern] = to_interpretation(given);
  if (wanted.has_filter()) settings.filter = to_settings(wanted.filter(), convention);
  if (wanted.has_shuffle_window()) settings.shuffle_window = wanted.shuffle_window();
  const stream::Reading reading = to_reading(wanted.reading());
  return {.spec = position_stream(roots, settings, std::move(encoder), reading,
                                  resumed_identity(wanted.reading())),
          .summary = summarize(settings.sources, reading)};
}

}  // namespace

Call stream_positions(const std::string& request, const Roots& roots) {
  v1::PositionStreamRequest wanted;
  parse_request(request, wanted);
  const features::BatchLayout layout =
      to_layout(wanted.features(), to_convention(wanted.convention()));
  Call call = open_stream(wanted, stream::feature_encoder(layout), roots);
  call.opened = describe(layout.features);
  return call;
}

Call stream_fens(const std::string& request, const Roots& roots) {
  v1::PositionStreamRequest wanted;
  parse_request(request, wanted);
  if (wanted.has_features())
    fail(ErrorKind::kInvalidArgument, "a stream of FENs takes no features");
  return open_stream(wanted, stream::fen_encoder(), roots);
}

Call features_from_fens(const std::string& request, const Roots& /*roots*/) {
  v1::FensRequest wanted;
  parse_request(request, wanted);
  const features::BatchLayout layout =
      to_layout(wanted.features(), to_convention(wanted.convention()));
  auto& fens = *wanted.mutable_fens();
  return {stream::fen_batch(
              {std::make_move_iterator(fens.begin()), std::make_move_iterator(fens.end())}, layout),
          describe(layout.features)};
}

}  // namespace sparsefeed::server
