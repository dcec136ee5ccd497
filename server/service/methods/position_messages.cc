#include "server/service/methods/position_messages.h"

namespace sparsefeed::server {

namespace pb = google::protobuf;

config::FilterValues fields_of(const v1::Filter& filter) {
  const pb::Reflection& reflection = *v1::Filter::GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(filter, &fields);
  config::FilterValues values;
  for (const pb::FieldDescriptor* field : fields) {
    auto& value = values[std::string(field->name())];
    if (field->cpp_type() == pb::FieldDescriptor::CPPTYPE_BOOL) {
      value = reflection.GetBool(filter, field);
    } else if (field->cpp_type() == pb::FieldDescriptor::CPPTYPE_INT32) {
      value = reflection.GetInt32(filter, field);
    } else {
      value = reflection.GetDouble(filter, field);
    }
  }
  return values;
}

void set_fields(const config::FilterValues& values, v1::Filter& filter) {
  const pb::Reflection& reflection = *v1::Filter::GetReflection();
  for (const auto& [name, value] : values) {
    const pb::FieldDescriptor* field = v1::Filter::descriptor()->FindFieldByName(name);
    if (const auto* flag = std::get_if<bool>(&value)) reflection.SetBool(&filter, field, *flag);
    if (const auto* integer = std::get_if<int>(&value))
      reflection.SetInt32(&filter, field, *integer);
    if (const auto* real = std::get_if<double>(&value)) reflection.SetDouble(&filter, field, *real);
  }
}

formats::Interpretation to_interpretation(const v1::Interpretation& given) {
  formats::Interpretation result{.format = given.format()};
  if (given.has_score_scale()) result.score_scale = given.score_scale();
  if (given.has_pawn()) result.pawn = given.pawn();
  if (given.has_score_view())
    result.score_view = formats::parse_view("score_view", given.score_view());
  if (given.has_result_view())
    result.result_view = formats::parse_view("result_view", given.result_view());
  result.round_results = given.round_results();
  if (given.has_fill_move()) result.fill.move = given.fill_move();
  if (given.has_fill_score()) result.fill.score = given.fill_score();
  if (given.has_fill_ply()) result.fill.ply = given.fill_ply();
  if (given.has_fill_result()) result.fill.result = given.fill_result();
  return result;
}

v1::Interpretation to_message(const formats::Interpretation& given) {
  v1::Interpretation result;
  result.set_format(given.format);
  if (given.pawn) result.set_pawn(*given.pawn);
  if (given.score_scale) result.set_score_scale(*given.score_scale);
  if (given.score_view) result.set_score_view(std::string(to_string(*given.score_view)));
  if (given.result_view) result.set_result_view(std::string(to_string(*given.result_view)));
  if (given.round_results) result.set_round_results(true);
  const auto& [move, score, ply, game_result] = given.fill;
  if (move) result.set_fill_move(*move);
  if (score) result.set_fill_score(static_cast<int32_t>(*score));
  if (ply) result.set_fill_ply(static_cast<int32_t>(*ply));
  if (game_result) result.set_fill_result(static_cast<int32_t>(*game_result));
  return result;
}

}  // namespace sparsefeed::server
