#include "requests.h"

#include <algorithm>

#include "features_file.h"
#include "state.h"

namespace sparsefeed::client::detail {
namespace {

#define SPARSEFEED_GIVE(field) \
  if (given.field) message.set_##field(*given.field)

v1::Interpretation to_request(const Interpretation& given) {
  v1::Interpretation message;
  message.set_format(given.format);
  SPARSEFEED_GIVE(pawn);
  SPARSEFEED_GIVE(score_scale);
  SPARSEFEED_GIVE(score_view);
  SPARSEFEED_GIVE(round_results);
  SPARSEFEED_GIVE(result_view);
  SPARSEFEED_GIVE(fill_move);
  SPARSEFEED_GIVE(fill_score);
  SPARSEFEED_GIVE(fill_ply);
  SPARSEFEED_GIVE(fill_result);
  return message;
}

v1::Filter to_request(const Filter& given) {
  v1::Filter message;
  SPARSEFEED_GIVE(filtered);
  SPARSEFEED_GIVE(random_fen_skipping);
  SPARSEFEED_GIVE(wld_filtered);
  SPARSEFEED_GIVE(early_fen_skipping);
  SPARSEFEED_GIVE(soft_early_fen_skipping);
  SPARSEFEED_GIVE(simple_eval_skipping);
  SPARSEFEED_GIVE(skip_no_score);
  SPARSEFEED_GIVE(skip_placeholder_zero);
  SPARSEFEED_GIVE(balance_piece_counts);
  if (given.pc_y) {
    const auto& [y0, y1, y2, y3, y4] = *given.pc_y;
    message.set_pc_y0(y0);
    message.set_pc_y1(y1);
    message.set_pc_y2(y2);
    message.set_pc_y3(y3);
    message.set_pc_y4(y4);
  }
  if (given.ply_curve) {
    const auto& [first, second, third, fourth] = *given.ply_curve;
    message.set_ply_x1(first.x);
    message.set_ply_y1(first.y);
    message.set_ply_x2(second.x);
    message.set_ply_y2(second.y);
    message.set_ply_x3(third.x);
    message.set_ply_y3(third.y);
    message.set_ply_x4(fourth.x);
    message.set_ply_y4(fourth.y);
  }
  return message;
}

#undef SPARSEFEED_GIVE

void add_sources(const std::vector<Source>& sources, v1::PositionStreamRequest& request) {
  bool any_has_rules = false;
  for (const auto& [patterns, weight, last, filter, keep] : sources) {
    v1::Source& source = *request.add_sources();
    source.mutable_patterns()->Add(patterns.begin(), patterns.end());
    source.set_weight(weight);
    if (last > 0) source.mutable_last()->Resize(source.patterns_size(), last);
    v1::SourceRules& rules = *request.add_source_rules();
    if (filter) *rules.mutable_filter() = to_request(*filter);
    if (!keep.empty()) rules.set_keep(keep);
    any_has_rules = any_has_rules || filter || !keep.empty();
  }
  if (!any_has_rules) request.clear_source_rules();
}

}  // namespace

v1::PositionStreamRequest to_request(const StreamOptions& options) {
  v1::PositionStreamRequest request;
  add_sources(options.sources, request);
  for (const auto& [pattern, interpretation] : options.interpretations)
    (*request.mutable_interpretations())[pattern] = to_request(interpretation);
  if (!options.part.empty() || options.split) {
    request.mutable_part()->set_name(options.part);
    if (const auto& split = options.split)
      request.mutable_part()->mutable_split()->Add(split->begin(), split->end());
  }
  if (options.convention == Convention::kNnue2025) request.set_convention(v1::CONVENTION_NNUE_2025);
  if (options.filter) *request.mutable_filter() = to_request(*options.filter);
  if (!options.keep.empty()) request.set_keep(options.keep);
  if (const auto& balance = options.balance) {
    request.mutable_balance()->mutable_target()->Add(balance->target.begin(),
                                                     balance->target.end());
    request.mutable_balance()->set_factor(balance->factor);
  }
  if (options.split_by_game) request.set_split_by(v1::SPLIT_BY_GAME);
  request.set_seed(options.seed);
  request.set_finite(!options.cyclic);
  request.set_unshuffled(!options.shuffle);
  request.set_shuffle_window(options.shuffle_window);
  request.set_defer_skipped(options.defer_skipped);

  v1::Reading& reading = *request.mutable_reading();
  reading.set_batch_size(options.batch_size);
  reading.set_rank(options.rank);
  reading.set_world_size(options.world_size);
  reading.set_drop_last(options.drop_last);
  if (options.stop_at_damage) reading.set_on_damage(v1::Reading::ON_DAMAGE_ERROR);
  reading.set_report_progress(true);
  const uint64_t counted = options.resume.empty() ? 0 : restore_state(options.resume, reading);
  if (options.limit) reading.set_limit(*options.limit - std::min(counted, *options.limit));
  return request;
}

v1::Features to_request(const Features& features) {
  v1::Features request;
  request.set_names(features.names);
  request.mutable_king_buckets()->Add(features.king_buckets.begin(), features.king_buckets.end());
  request.set_side_to_move_first(features.side_to_move_first);
  request.set_output_buckets(features.output_buckets);
  if (!features.file.empty()) request.set_file(read_features_file(features.file));
  request.set_boards(features.boards);
  for (const auto& [name, expression] : features.columns) {
    v1::Column& column = *request.add_columns();
    column.set_name(name);
    column.set_expression(expression);
  }
  return request;
}

}  // namespace sparsefeed::client::detail
