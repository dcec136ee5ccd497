#include "server/transport/grpc/call_router.h"

#include <grpc/grpc_security_constants.h>

#include "server/base/text.h"
#include "server/service/methods/method_table.h"
#include "server/settings/address.h"
#include "server/settings/certificates.h"
#include "server/transport/grpc/peers.h"

namespace sparsefeed::server {
namespace {

// Empty if the call has none.
std::string_view metadata(const grpc::GenericCallbackServerContext& call, const char* key) {
  const auto found = call.client_metadata().find(key);
  if (found == call.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

Credentials credentials_of(const grpc::GenericCallbackServerContext& call, PeerUser user) {
  Credentials credentials{.user = user};
  credentials.take_authorization(metadata(call, "authorization"));
  if (const auto tls = call.auth_context()) {
    for (const grpc::string_ref& pem : tls->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME)) {
      if (const auto facts = first_certificate_facts({pem.data(), pem.size()})) {
        credentials.certificate_expiry = facts->expiry;
        credentials.certificate_name =
            facts->common_name.empty() ? facts->name : facts->common_name;
      }
    }
  }
  return credentials;
}

}  // namespace

Reactor* CallRouter::CreateReactor(grpc::GenericCallbackServerContext* handle) {
  const std::string peer = handle->peer();
  // Where the user matters, the mode of a Unix socket has kept the others out.
  const bool is_socket = Address(daemon_.settings().listen).is_socket();
  const Credentials credentials =
      credentials_of(*handle, is_socket ? PeerUser::kOwn : user_of_tcp_peer(peer));
  const GrpcCall call{{.daemon = daemon_,
                       .number = ++calls_,
                       .peer = one_line(peer),
                       .credentials = credentials,
                       .user = daemon_.current()->access.user_of(credentials, peer),
                       .job = short_name(metadata(*handle, "sparsefeed-job-bin")),
                       .stream_name = short_name(metadata(*handle, "sparsefeed-stream"))},
                      handle};
  const MethodHandler handler = find_handler(call.context, handle->method());
  if (const auto* refusal = std::get_if<CallStatus>(&handler))
    return refuse_call(call.context, *refusal);
  if (const auto* method = std::get_if<Method>(&handler))
    return start_stream(call, *method, offer_shared_memory(call.context));
  if (const auto* query = std::get_if<Query>(&handler)) return start_query(call, *query, false);
  if (const auto* repeated = std::get_if<RepeatedQuery>(&handler))
    return start_query(call, repeated->query, true);
  return health_watches_.start(call);
}

// The client's later calls on its socket have the credentials of this first one.
std::unique_ptr<WireOffer> CallRouter::offer_shared_memory(const CallContext& first) {
  if (!is_on_this_machine(first.peer)) return nullptr;
  return shared_memory_.offer({.start =
                                   [this, first](const std::string& path, Wire& wire) {
                                     return start_call({daemon_, ++calls_, first.peer,
                                                        first.credentials, first.user, first.job},
                                                       path, wire);
                                   },
                               .is_admitted = [first] { return !first.refusal(Role::kClient); }});
}

}  // namespace sparsefeed::server
