#include <variant>

#include "expression/expression.h"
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
    const bool is_none = (wanted.boards() || !wanted.columns().empty()) && wanted.names().empty() &&
                         king_buckets.empty();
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
  features::BatchLayout layout{to_feature_set(wanted, convention), wanted.side_to_move_first(),
                               wanted.output_buckets(), wanted.boards()};
  for (const v1::Column& column : wanted.columns())
    layout.columns.add(column.name(), column.expression());
  return layout;
}

filter::OwnRules to_own_rules(const v1::PositionStreamRequest& wanted, filter::OwnRules rules) {
  if (wanted.has_keep()) rules.keep = filter::parse_keep(wanted.keep());
  if (const v1::Balance& balance = wanted.balance(); wanted.has_balance()) {
    rules.balance = filter::Balance::of(
        {balance.target().data(), static_cast<size_t>(balance.target_size())},
        balance.has_factor() ? balance.factor() : filter::Balance::kDefaultFactor);
  }
  return rules;
}

std::vector<positions::SourceRules> to_source_rules(const v1::PositionStreamRequest& wanted,
                                                    std::vector<config::SourceRules> given,
                                                    Convention convention) {
  // The order that a key stands for has them already.
  if (!wanted.reading().order_key().empty()) return {};
  if (!wanted.source_rules().empty() && wanted.source_rules_size() != wanted.sources_size())
    fail(ErrorKind::kInvalidArgument, "source_rules must have an item for each source, or none");
  for (const v1::SourceRules& rules : wanted.source_rules()) {
    given.emplace_back();
    if (rules.has_filter()) given.back().filter = fields_of(rules.filter());
    if (rules.has_keep()) given.back().keep = filter::parse_keep(rules.keep());
  }
  std::vector<positions::SourceRules> all;
  for (const auto& [filter, keep] : given) {
    all.push_back({.keep = keep});
    if (filter) all.back().filter = config::to_settings(*filter, convention);
  }
  return all;
}

std::vector<std::string> expressions_of(const positions::OrderSettings& settings,
                                        const features::BatchLayout* layout) {
  std::vector<std::string> lines;
  if (settings.own.keep) lines.push_back("keep: " + settings.own.keep->standard_text());
  for (size_t source = 0; source < settings.source_rules.size(); ++source) {
    if (const filter::Keep& keep = settings.source_rules[source].keep)
      lines.push_back(fmt::format("source {}, keep: {}", source, keep->standard_text()));
  }
  if (layout == nullptr) return lines;
  for (const auto& [name, expression] : layout->columns.list())
    lines.push_back(fmt::format("column {}: {}", name, expression->standard_text()));
  return lines;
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

// The batches have features, or a form that the request has no say in.
using Form = std::variant<features::BatchLayout, std::shared_ptr<const positions::PositionEncoder>>;

CallPlan open_stream(const v1::PositionStreamRequest& wanted, const Form& form,
                     const Catalog& catalog) {
  const auto* layout = std::get_if<features::BatchLayout>(&form);
  const Convention convention = to_convention(wanted.convention());
  const Selection selection = select(wanted, catalog.datasets);
  positions::OrderSettings settings{.sources = selection.sources.list,
                                    .interpretations = selection.sources.interpretations,
                                    .blocks = {selection.part},
                                    .seed = wanted.seed(),
                                    .cyclic = !wanted.finite(),
                                    .shuffle = !wanted.unshuffled()};
  if (catalog.datasets.contains(selection.name) &&
      (!wanted.interpretations().empty() || !wanted.source_rules().empty())) {
    fail(ErrorKind::kInvalidArgument,
         "{} is a dataset, so the server's configuration says how it is read",
         quote(selection.name));
  }
  for (const auto& [pattern, given] : wanted.interpretations())
    settings.interpretations[pattern] = to_interpretation(given);
  if (const auto filter =
          wanted.has_filter() ? fields_of(wanted.filter()) : selection.default_filter)
    settings.filter = config::to_settings(*filter, convention);
  settings.own = to_own_rules(wanted, selection.default_own_rules);
  settings.source_rules = to_source_rules(wanted, selection.sources.rules, convention);
  if (wanted.split_by() == v1::SPLIT_BY_UNSPECIFIED ? selection.default_split_by_game
                                                    : wanted.split_by() == v1::SPLIT_BY_GAME)
    std::swap(settings.games, settings.blocks.part);
  const bool origins = settings.origins = wanted.origins();
  if (wanted.has_shuffle_window()) settings.shuffle_window = wanted.shuffle_window();
  if (wanted.defer_skipped()) settings.defer_skipped();
  std::vector<std::string> expressions = expressions_of(settings, layout);
  const stream::Reading reading = to_reading(wanted.reading());
  const auto spec_with =
      [resources = positions::Resources{catalog.roots, catalog.disk_cache, catalog.memory_bytes},
       settings = std::move(settings), reading, resume = resumed_identity(wanted.reading()),
       changes = wanted.adopt_changes() ? stream::Changes::kAdopt : stream::Changes::kRefuse](
          std::shared_ptr<const positions::PositionEncoder> encoder) {
        return position_stream(resources, settings, std::move(encoder), reading, resume, changes);
      };
  const auto spec_for = [spec_with, origins](features::BatchLayout complete) {
    return spec_with(positions::feature_encoder(std::move(complete), origins));
  };
  return {.spec = layout != nullptr ? positions::with_tables(*layout, reading, spec_for)
                                    : spec_with(std::get<1>(form)),
          .data = selection.name,
          .unit = "positions",
          .sends_progress = wanted.reading().report_progress(),
          .expressions = std::move(expressions)};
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
  return open_stream(wanted, positions::fen_encoder(wanted.origins()), catalog);
}

CallPlan stream_bullet_records(const std::string& request, const Catalog& catalog) {
  v1::PositionStreamRequest wanted;
  parse_stream_request(request, wanted);
  if (wanted.has_features())
    fail(ErrorKind::kInvalidArgument, "a stream of bulletformat records takes no features");
  return open_stream(wanted, positions::bullet_encoder(wanted.origins()), catalog);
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
