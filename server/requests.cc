#include "server/requests.h"

#include "base/error.h"

namespace sparsefeed::server {
namespace {

namespace pb = google::protobuf;

void refuse_unknown(const pb::Message& message) {
  const pb::Reflection& reflection = *message.GetReflection();
  const auto refuse = [&](const std::string& what) {
    fail(ErrorKind::kInvalidArgument, "this server, version {}, does not know {} of {}; upgrade it",
         SPARSEFEED_VERSION, what, std::string(message.GetTypeName()));
  };
  if (const pb::UnknownFieldSet& unknown = reflection.GetUnknownFields(message); !unknown.empty()) {
    refuse(fmt::format("field {}", unknown.field(0).number()));
  }
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->enum_type() != nullptr && !field->is_repeated()) {
      const int value = reflection.GetEnumValue(message, field);
      if (field->enum_type()->FindValueByNumber(value) == nullptr) {
        refuse(fmt::format("value {} for {}", value, std::string(field->name())));
      }
    } else if (field->message_type() != nullptr && !field->is_repeated()) {
      refuse_unknown(reflection.GetMessage(message, field));
    } else if (field->message_type() != nullptr) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        refuse_unknown(reflection.GetRepeatedMessage(message, field, i));
      }
    }
  }
}

}  // namespace

void parse_request(const std::string& bytes, pb::Message& request) {
  if (!request.ParseFromString(bytes)) {
    fail(ErrorKind::kInvalidArgument, "the request is not a valid {}",
         std::string(request.GetTypeName()));
  }
  refuse_unknown(request);
}

std::vector<stream::Source> to_sources(const pb::RepeatedPtrField<v1::Source>& sources) {
  std::vector<stream::Source> result;
  for (const v1::Source& source : sources) {
    result.push_back({{source.patterns().begin(), source.patterns().end()},
                      source.has_weight() ? source.weight() : 1});
  }
  return result;
}

stream::Reading to_reading(const v1::Reading& reading) {
  const bool stop = reading.on_damage() == v1::Reading::ON_DAMAGE_ERROR;
  return {.batching = {.batch_size = reading.batch_size(),
                       .rank = reading.rank(),
                       .world_size = reading.has_world_size() ? reading.world_size() : 1,
                       .drop_last = reading.drop_last()},
          .on_damage = stop ? stream::OnDamage::kError : stream::OnDamage::kWarn,
          .start = {reading.start().window(), reading.start().offset()},
          .batch_limit =
              reading.has_batch_limit() ? std::optional(reading.batch_limit()) : std::nullopt,
          .hold_window = reading.hold_window()};
}

std::optional<stream::Identity> resumed_identity(const v1::Reading& reading) {
  if (!reading.has_resume()) return std::nullopt;
  stream::Identity identity{.order_version = reading.resume().order_version()};
  for (const auto& setting : reading.resume().settings())
    identity.settings[setting.first] = setting.second;
  for (const v1::Identity::Files& files : reading.resume().sources()) {
    identity.file_ids.emplace_back(files.ids().begin(), files.ids().end());
  }
  identity.witness.assign(reading.resume().witness().begin(), reading.resume().witness().end());
  return identity;
}

std::string summarize(const std::vector<stream::Source>& sources, const stream::Reading& reading) {
  if (sources.empty() || reading.batch_limit || reading.hold_window) return "";
  const stream::Batching& batching = reading.batching;
  return fmt::format("{}{}, batches of {} for rank {} of {}, from window {}",
                     name_of(sources.front()), sources.size() > 1 ? " and other sources" : "",
                     batching.batch_size, batching.rank, batching.world_size, reading.start.window);
}

}  // namespace sparsefeed::server
