// gRPC's health and reflection protocols. gRPC's own services would not check credentials.

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <array>

#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1/reflection.pb.h"
#include "server/service/methods/parsing.h"
#include "server/service/methods/queries.h"
#include "server/service/wire/status.h"
#include "sparsefeed/v1/service.pb.h"

namespace sparsefeed::server {
namespace {

namespace pb = google::protobuf;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;
using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;

std::array<std::string, 3> service_names() {
  const auto service_beside = [](const pb::Descriptor* message) {
    return std::string(message->file()->service(0)->full_name());
  };
  return {service_beside(HealthCheckRequest::descriptor()),
          service_beside(ServerReflectionRequest::descriptor()),
          service_beside(v1::JoinJobRequest::descriptor())};
}

HealthCheckResponse health_response(const std::string& request, bool ready) {
  HealthCheckRequest wanted;
  parse_request(request, wanted);
  HealthCheckResponse response;
  if (!wanted.service().empty() && std::ranges::count(service_names(), wanted.service()) == 0) {
    response.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  } else {
    response.set_status(ready ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING);
  }
  return response;
}

void set_error(ServerReflectionResponse& response, StatusCode code, const std::string& message) {
  response.mutable_error_response()->set_error_code(static_cast<int>(code));
  response.mutable_error_response()->set_error_message(message);
}

// Adds the file to the response, and then all that it imports.
void add_file(const pb::FileDescriptor* file, const std::string& asked_for,
              ServerReflectionResponse& response) {
  if (file == nullptr)
    return set_error(response, StatusCode::kNotFound, quote(asked_for) + " is not known");
  std::vector<const pb::FileDescriptor*> files = {file};
  for (size_t next = 0; next < files.size(); ++next) {
    pb::FileDescriptorProto copy;
    files[next]->CopyTo(&copy);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        copy.SerializeAsString());
    for (int i = 0; i < files[next]->dependency_count(); ++i) {
      const pb::FileDescriptor* imported = files[next]->dependency(i);
      if (std::ranges::count(files, imported) == 0) files.push_back(imported);
    }
  }
}

void answer(const ServerReflectionRequest& wanted, ServerReflectionResponse& response) {
  const pb::DescriptorPool& pool = *pb::DescriptorPool::generated_pool();
  // Descriptors are built on first use, and until then a method's name is not found.
  const auto services = service_names();
  switch (wanted.message_request_case()) {
    case ServerReflectionRequest::kListServices:
      for (const std::string& name : services)
        response.mutable_list_services_response()->add_service()->set_name(name);
      return;
    case ServerReflectionRequest::kFileByFilename:
      return add_file(pool.FindFileByName(wanted.file_by_filename()), wanted.file_by_filename(),
                      response);
    case ServerReflectionRequest::kFileContainingSymbol:
      return add_file(pool.FindFileContainingSymbol(wanted.file_containing_symbol()),
                      wanted.file_containing_symbol(), response);
    case ServerReflectionRequest::kFileContainingExtension:
      return set_error(response, StatusCode::kNotFound, "there are no extensions");
    case ServerReflectionRequest::kAllExtensionNumbersOfType: {
      const std::string& type = wanted.all_extension_numbers_of_type();
      if (pool.FindMessageTypeByName(type) == nullptr) return add_file(nullptr, type, response);
      return response.mutable_all_extension_numbers_response()->set_base_type_name(type);
    }
    case ServerReflectionRequest::MESSAGE_REQUEST_NOT_SET:
      return set_error(response, StatusCode::kInvalidArgument, "the request asks for nothing");
  }
}

}  // namespace

std::string health_of(const std::string& request, bool ready) {
  return health_response(request, ready).SerializeAsString();
}

void check_health(const std::string& request, const CallContext& call, const Reply& reply) {
  const HealthCheckResponse response = health_response(request, call.daemon.is_ready());
  if (response.status() == HealthCheckResponse::SERVICE_UNKNOWN)
    fail(ErrorKind::kNotFound, "there is no such service");
  reply(response.SerializeAsString());
}

void reflect(const std::string& request, const CallContext& /*call*/, const Reply& reply) {
  ServerReflectionResponse response;
  parse_request(request, *response.mutable_original_request());
  response.set_valid_host(response.original_request().host());
  answer(response.original_request(), response);
  reply(response.SerializeAsString());
}

}  // namespace sparsefeed::server
