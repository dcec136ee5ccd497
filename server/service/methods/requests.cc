#include "server/service/methods/requests.h"

#include <google/protobuf/io/coded_stream.h>

#include "base/error.h"

namespace sparsefeed::server {
namespace {

namespace pb = google::protobuf;

// Twice the FENs that one call may have.
constexpr size_t kMostFields = size_t{1} << 21;

// Two bytes on the wire can become a hundred in memory, so the fields are counted before they are
// parsed. It stops at anything malformed, which the parser then refuses.
void count_fields(pb::io::CodedInputStream& input, const pb::Descriptor& type, size_t& count) {
  enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
  while (const uint32_t tag = input.ReadTag()) {
    if (++count > kMostFields)
      fail(ErrorKind::kLimit, "the request has more than {} fields", kMostFields);
    const uint32_t wire = tag & 7;
    uint64_t value = 0;
    if (wire == kFixed64 || wire == kFixed32) {
      input.Skip(wire == kFixed64 ? 8 : 4);
    } else if (wire != kVarint && wire != kDelimited) {
      fail(ErrorKind::kInvalidArgument, "the request is not a valid {}",
           std::string(type.full_name()));
    } else if (input.ReadVarint64(&value) && wire == kDelimited) {
      const auto limit =
          input.PushLimit(static_cast<int>(std::min<uint64_t>(value, INT32_MAX / 2)));
      const pb::FieldDescriptor* field = type.FindFieldByNumber(static_cast<int>(tag >> 3));
      if (field != nullptr && field->message_type() != nullptr && input.IncrementRecursionDepth()) {
        count_fields(input, *field->message_type(), count);
        input.DecrementRecursionDepth();
      }
      input.Skip(input.BytesUntilLimit());
      input.PopLimit(limit);
    }
  }
}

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

std::vector<stream::Source> to_sources(const pb::RepeatedPtrField<v1::Source>& sources) {
  std::vector<stream::Source> result;
  for (const v1::Source& source : sources) {
    result.push_back({{source.patterns().begin(), source.patterns().end()},
                      source.has_weight() ? source.weight() : 1});
  }
  return result;
}

stream::Even to_even(v1::Reading::Even even) {
  if (even == v1::Reading::EVEN_PAD) return stream::Even::kPad;
  return even == v1::Reading::EVEN_SPREAD ? stream::Even::kSpread : stream::Even::kNo;
}

// Whether it resumes a pass that release 1 began.
bool continues_release_1(const v1::Identity& resume) {
  return resume.order_version() == 1 && !resume.sources().empty() &&
         resume.sources(0).names().empty();
}

}  // namespace

void parse_request(const std::string& bytes, pb::Message& request) {
  pb::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                 static_cast<int>(bytes.size()));
  size_t fields = 0;
  count_fields(input, *request.GetDescriptor(), fields);
  if (!request.ParseFromString(bytes)) {
    fail(ErrorKind::kInvalidArgument, "the request is not a valid {}",
         std::string(request.GetTypeName()));
  }
  refuse_unknown(request);
}

Selection select(const pb::RepeatedPtrField<v1::Source>& sources, const v1::Part* part,
                 const Datasets& datasets) {
  Selection selection{.sources = {to_sources(sources)}};
  stream::validate(selection.sources.list);
  const Dataset none;
  const Dataset* dataset = &none;
  size_t patterns = 0;
  for (const v1::Source& source : sources) {
    for (const std::string& pattern : source.patterns()) {
      const auto found = datasets.find(pattern);
      if (found != datasets.end()) dataset = &found->second;
      if (found != datasets.end() || patterns == 0) selection.name = pattern;
      ++patterns;
    }
  }
  if (dataset != &none) {
    if (patterns > 1 || sources.size() > 1) {
      fail(ErrorKind::kInvalidArgument,
           "{} is a dataset, which cannot be mixed with other files; for a file of that name, put "
           "./ before it",
           quote(selection.name));
    }
    selection.sources = dataset->sources;
    selection.default_filter = dataset->filter;
  } else if (patterns > 1) {
    selection.name += fmt::format(" and {} more", patterns - 1);
  }

  std::span<const double> split = dataset->split;
  if (part != nullptr && !part->split().empty())
    split = {part->split().data(), static_cast<size_t>(part->split().size())};
  const std::string& name = part != nullptr && !part->name().empty() ? part->name() : dataset->part;
  if (!name.empty()) selection.part = stream::Part::named(name, split);
  return selection;
}

stream::Reading to_reading(const v1::Reading& reading) {
  const bool stop = reading.on_damage() == v1::Reading::ON_DAMAGE_ERROR;
  return {.batching = {.batch_size = reading.batch_size(),
                       .rank = reading.rank(),
                       .world_size = reading.has_world_size() ? reading.world_size() : 1,
                       .drop_last = reading.drop_last(),
                       .even = to_even(reading.even()),
                       .may_starve = continues_release_1(reading.resume())},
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
    std::vector<stream::Identity::File>& source = identity.files.emplace_back();
    for (int i = 0; i < files.ids_size(); ++i)
      source.push_back({files.ids(i), i < files.names_size() ? files.names(i) : ""});
  }
  identity.witness.assign(reading.resume().witness().begin(), reading.resume().witness().end());
  return identity;
}

}  // namespace sparsefeed::server
