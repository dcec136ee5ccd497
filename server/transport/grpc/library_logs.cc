#include "server/transport/grpc/library_logs.h"

#include <google/protobuf/stubs/common.h>
#include <grpc/support/log.h>
#if __has_include(<grpcpp/version_info.h>)
#include <grpcpp/version_info.h>
#endif

// gRPC and protobuf have each moved to Abseil's logging, at different versions.
#if GRPC_CPP_VERSION_MAJOR * 1000 + GRPC_CPP_VERSION_MINOR >= 1065
#define SPARSEFEED_GRPC_USES_ABSEIL
#endif
#if GOOGLE_PROTOBUF_VERSION >= 4022000
#define SPARSEFEED_PROTOBUF_USES_ABSEIL
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink_registry.h>
#else
#include <google/protobuf/stubs/logging.h>
#endif

#include <string>

#include "server/base/log.h"

namespace sparsefeed::server {
namespace {

void pass_on(std::string_view message) { log::warn("gRPC: {}", message); }

#ifdef SPARSEFEED_PROTOBUF_USES_ABSEIL
struct Sink final : absl::LogSink {
  void Send(const absl::LogEntry& entry) override {
    if (entry.log_severity() > absl::LogSeverity::kInfo) pass_on(std::string(entry.text_message()));
  }
};
#endif

}  // namespace

void capture_library_logs() {
#ifndef SPARSEFEED_GRPC_USES_ABSEIL
  gpr_set_log_function([](gpr_log_func_args* entry) { pass_on(entry->message); });
#endif
#ifdef SPARSEFEED_PROTOBUF_USES_ABSEIL
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new Sink);
#else
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& text) { pass_on(text); });
#endif
}

}  // namespace sparsefeed::server
