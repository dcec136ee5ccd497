#include "server/service/methods/parsing.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <optional>
#include <string_view>

#include "base/error.h"
#include "sparsefeed/v1/stream.pb.h"

namespace sparsefeed::server {
namespace {

namespace pb = google::protobuf;
using WireFormat = pb::internal::WireFormatLite;

// Twice the FENs that one call may have.
constexpr size_t kMostFields = size_t{1} << 21;

// Two bytes on the wire can become a hundred in memory, so the fields are counted before they are
// parsed. The count stops at anything malformed, which the parser then refuses.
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

// Steps through the fields of a serialized message without parsing their contents.
class FieldScanner {
 public:
  struct Field {
    int number;
    std::string_view bytes;     // with the tag
    std::string_view contents;  // of a string or a message; else empty
  };

  explicit FieldScanner(std::string_view message) : rest_(message) {}

  // None at the end, and at anything malformed.
  std::optional<Field> next() {
    pb::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(rest_.data()),
                                   static_cast<int>(rest_.size()));
    const uint32_t tag = input.ReadTag();
    int size = 0;
    const bool is_whole = WireFormat::GetTagWireType(tag) == WireFormat::WIRETYPE_LENGTH_DELIMITED
                              ? input.ReadVarintSizeAsInt(&size) && input.Skip(size)
                              : WireFormat::SkipField(&input, tag);
    if (!is_whole) return std::nullopt;
    const std::string_view bytes = rest_.substr(0, input.CurrentPosition());
    rest_.remove_prefix(bytes.size());
    return Field{WireFormat::GetTagFieldNumber(tag), bytes, bytes.substr(bytes.size() - size)};
  }

  std::optional<Field> find(int number) {
    std::optional<Field> field = next();
    while (field && field->number != number) field = next();
    return field;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

// 0, which no field has, if there is no such field.
int number_of(const pb::Descriptor& type, const std::string& name) {
  const pb::FieldDescriptor* field = type.FindFieldByName(name);
  return field != nullptr ? field->number() : 0;
}

// A field may come several times, and then its last value counts.
bool has_order_key(std::string_view request, int reading_number) {
  bool has_key = false;
  FieldScanner fields(request);
  while (const auto reading = fields.find(reading_number)) {
    FieldScanner inner(reading->contents);
    while (const auto key = inner.find(v1::Reading::kOrderKeyFieldNumber))
      has_key = !key->contents.empty();
  }
  return has_key;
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

void parse_stream_request(const std::string& bytes, pb::Message& request) {
  const pb::Descriptor& type = *request.GetDescriptor();
  if (!has_order_key(bytes, number_of(type, "reading"))) return parse_request(bytes, request);
  const int sources = number_of(type, "sources");
  const int interpretations = number_of(type, "interpretations");
  std::string kept;
  std::optional<FieldScanner::Field> first_pattern;
  FieldScanner fields(bytes);
  while (const auto field = fields.next()) {
    if (field->number != sources && field->number != interpretations) {
      kept += field->bytes;
    } else if (field->number == sources && !first_pattern) {
      first_pattern = FieldScanner(field->contents).find(v1::Source::kPatternsFieldNumber);
    }
  }
  kept += fields.rest();  // is malformed unless it is empty
  parse_request(kept, request);
  if (!first_pattern) return;
  parse_request(std::string(first_pattern->bytes),
                *request.GetReflection()->AddMessage(&request, type.FindFieldByNumber(sources)));
}

}  // namespace sparsefeed::server
