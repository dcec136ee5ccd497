#include "call.h"

#include <arpa/inet.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "credentials.h"

namespace sparsefeed::client::detail {
namespace {

using Code = Error::Code;

constexpr int kLargestMessage = 64 << 20;
constexpr size_t kLongestLabel = 200;

// gRPC's own resolver knows only DNS and the hosts file. The program has no other way to choose.
// NOLINTNEXTLINE(concurrency-mt-unsafe): it runs as the library is loaded
[[gnu::constructor]] void prefer_system_resolver() { ::setenv("GRPC_DNS_RESOLVER", "native", 0); }

// A proxy resets a stream that it has lost, but says with an HTTP status what it will never take.
bool is_break_on_the_way(const std::string& message) {
  return !message.starts_with("internal error") && message.find("status: 4") == std::string::npos;
}

Code code_of(const grpc::Status& status) {
  switch (status.error_code()) {
    case grpc::INTERNAL:
    case grpc::UNKNOWN:
      return is_break_on_the_way(status.error_message()) ? Code::kUnavailable : Code::kServer;
    case grpc::INVALID_ARGUMENT:
      return Code::kInvalidArgument;
    case grpc::NOT_FOUND:
      return Code::kNotFound;
    case grpc::PERMISSION_DENIED:
    case grpc::UNAUTHENTICATED:
      return Code::kForbidden;
    case grpc::FAILED_PRECONDITION:
      return Code::kMismatch;
    case grpc::DATA_LOSS:
      return Code::kDamage;
    case grpc::RESOURCE_EXHAUSTED:
      return Code::kLimit;
    case grpc::UNAVAILABLE:
    case grpc::CANCELLED:
    case grpc::DEADLINE_EXCEEDED:
      return Code::kUnavailable;
    default:
      return Code::kServer;
  }
}

bool is_host_and_port(const std::string& address) {
  const size_t colon = address.find_last_not_of("0123456789");
  return colon != std::string::npos && colon > 0 && colon + 1 < address.size() &&
         address[colon] == ':' && address.find(',') == std::string::npos;
}

// By the address alone, since a name could resolve to another place when gRPC looks it up.
bool is_on_this_machine(const std::string& address) {
  std::string host = address.substr(0, address.rfind(':'));
  if (address.starts_with("unix:") || host == "localhost") return true;
  host = host.starts_with('[') ? host.substr(1, host.size() - 2) : "::ffff:" + host;
  in6_addr ip{};
  return ::inet_pton(AF_INET6, host.c_str(), &ip) == 1 &&
         (IN6_IS_ADDR_LOOPBACK(&ip) ||
          (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == IN_LOOPBACKNET));
}

// gRPC reads a socket's path as part of a URI.
std::string as_target(const std::string& address) {
  if (!address.starts_with("unix:")) return address;
  std::string target;
  for (const char letter : address) {
    target += letter == '%'   ? "%25"
              : letter == '#' ? "%23"
              : letter == '?' ? "%3F"
                              : std::string(1, letter);
  }
  return target;
}

void require_valid(const std::string& token) {
  // A token that is not a valid header would abort the process inside gRPC.
  if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; }))
    throw Error(Code::kInvalidArgument, "the token must be printable ASCII, without blanks");
}

bool uses_tls(const ConnectOptions& options) {
  return !options.trusted_certificates.empty() || !options.certificate.empty();
}

// A server that refuses the connection itself cannot say why.
std::string_view hint_for(std::string_view message, bool tls) {
  const auto has = [&](std::string_view sign) { return message.find(sign) != std::string::npos; };
  if (!has("failed to connect")) return "";
  if (has("Permission denied"))
    return " (a socket is for the server's own user, unless it has tokens or --insecure)";
  if (!has("Socket closed") && !has("Connection reset") && !has("andshake")) return "";
  return tls ? " (is the token file or the CA file this server's? does it want a client "
               "certificate? if it has no TLS, set SPARSEFEED_PLAINTEXT=1)"
             : " (if it uses TLS, give a token file from `sparsefeed token add`, or a CA file)";
}

std::shared_ptr<grpc::Channel> make_channel(const std::string& address,
                                            const ConnectOptions& options) {
  if (!address.starts_with("unix:") && !is_host_and_port(address)) {
    throw Error(Code::kInvalidArgument,
                "the address '" + address + "' is not one HOST:PORT or unix:PATH");
  }
  if (!options.token.empty() && !uses_tls(options) && !options.plaintext &&
      !is_on_this_machine(address)) {
    throw Error(Code::kInvalidArgument,
                "the token would travel to " + address +
                    " in the clear; use a token file from `sparsefeed token add`, or set "
                    "SPARSEFEED_TLS_CA_FILE, or SPARSEFEED_PLAINTEXT=1 if a proxy or mesh does the "
                    "encrypting");
  }
  grpc::ChannelArguments arguments;
  if (!options.server_name.empty()) arguments.SetSslTargetNameOverride(options.server_name);
  const auto keepalive = static_cast<int>(options.keepalive.count());
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, keepalive);
  arguments.SetInt("grpc.http2.ping_timeout_ms", keepalive);  // for newer gRPC
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // gRPC's own back-off would grow to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Clusters set http_proxy for downloads; batches should not go that way.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A list of datasets is one message.
  arguments.SetMaxReceiveMessageSize(kLargestMessage);
  const grpc::SslCredentialsOptions tls{options.trusted_certificates, options.private_key,
                                        options.certificate};
  return grpc::CreateCustomChannel(
      as_target(address),
      uses_tls(options) ? grpc::SslCredentials(tls) : grpc::InsecureChannelCredentials(),
      arguments);
}

}  // namespace

struct Channel::Impl {
  std::string address;
  std::string token;
  bool tls;
  std::shared_ptr<grpc::Channel> channel;
  std::function<std::string()> read_token;
  std::string job;
  std::mutex mutex;  // guards `token`

  std::string current_token() {
    const std::lock_guard lock(mutex);
    return token;
  }
};

Channel::Channel(const std::string& address, const ConnectOptions& options,
                 std::function<std::string()> read_token)
    : impl_(new Impl{address, options.token, uses_tls(options), make_channel(address, options),
                     std::move(read_token), job_label(options).substr(0, kLongestLabel)}) {
  require_valid(options.token);
}

Channel::~Channel() = default;

bool Channel::renew_token(const std::string& refused) const try {
  if (!impl_->read_token || refused.empty()) return false;
  std::string token = impl_->read_token();
  require_valid(token);
  const std::lock_guard lock(impl_->mutex);
  impl_->token = std::move(token);
  return impl_->token != refused;
} catch (const Error&) {
  return false;  // the file may be gone, or half written
}

struct Call::Impl {
  // One operation is under way at a time, so any event is its completion.
  bool wait() {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  }

  void start_read() {
    if (!std::exchange(is_reading, true)) stream->Read(&buffer, this);
  }

  // Whether it has brought a message.
  bool end_read() {
    is_reading = false;
    const std::optional<bool> known = std::exchange(read_result, std::nullopt);
    return known ? *known : wait();
  }

  bool receive() {
    slices.clear();
    if (finished) return false;
    start_read();
    if (end_read()) {
      const bool is_whole = buffer.Dump(&slices).ok();
      buffer.Clear();
      return is_whole;
    }
    if (const grpc::Status status = finish(); !status.ok()) fail(status);
    return false;
  }

  void copy_to(std::string& message) const {
    message.clear();
    for (const grpc::Slice& slice : slices) message.append(slice.begin(), slice.end());
  }

  [[noreturn]] void fail(const grpc::Status& status) const {
    const Code code = code_of(status);
    const std::string message = status.error_message();
    if (code != Code::kUnavailable) throw Error(code, message);
    throw Error(code, "no sparsefeed server answers at " + address + ": " + message +
                          std::string(hint_for(message, tls)));
  }

  grpc::Status finish() {
    finished = true;
    grpc::Status status;
    stream->Finish(&status, this);
    wait();
    return status;
  }

  std::string address;
  std::string token;
  bool tls = false;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  grpc::ByteBuffer buffer;
  bool is_reading = false;
  std::optional<bool> read_result;  // once `is_readable` has seen the read complete
  std::vector<grpc::Slice> slices;  // of the last message
  bool finished = false;
};

Call::Call(const Channel& channel, const std::string& method, const std::string& request,
           std::optional<std::chrono::seconds> timeout, const std::string& stream)
    : impl_(std::make_unique<Impl>()) {
  const std::string& token = impl_->token = channel.impl_->current_token();
  impl_->address = channel.impl_->address;
  impl_->tls = channel.impl_->tls;
  if (!token.empty()) impl_->context.AddMetadata("authorization", "Bearer " + token);
  impl_->context.AddMetadata("sparsefeed-job-bin", channel.impl_->job);
  if (!stream.empty()) impl_->context.AddMetadata("sparsefeed-stream", stream);
  if (timeout) impl_->context.set_deadline(std::chrono::system_clock::now() + *timeout);
  impl_->stream = grpc::GenericStub(channel.impl_->channel)
                      .PrepareCall(&impl_->context, "/sparsefeed.v1.Feed/" + method, &impl_->queue);
  impl_->stream->StartCall(impl_.get());
  // If either step fails, the first read finds out why.
  if (!impl_->wait()) return;
  const grpc::Slice bytes(request);
  impl_->stream->WriteLast(grpc::ByteBuffer(&bytes, 1), {}, impl_.get());
  impl_->wait();
}

Call::~Call() {
  if (!impl_->finished) {
    cancel();
    if (impl_->is_reading) impl_->end_read();
    impl_->finish();
  }
  impl_->queue.Shutdown();
  impl_->wait();
}

bool Call::read(std::string& message) {
  if (!impl_->receive()) return false;
  impl_->copy_to(message);
  return true;
}

// It skips the field's tag and length by hand, where protobuf would copy the bytes twice.
size_t Call::read_data(std::span<uint8_t> out, std::string& message) {
  constexpr uint8_t kDataTag = 0x0a;
  impl_->receive();
  message.clear();
  enum { kInTag, kInLength, kInData } place = kInTag;
  size_t filled = 0;
  for (const grpc::Slice& slice : impl_->slices) {
    std::span<const uint8_t> bytes(slice.begin(), slice.size());
    for (; place != kInData && !bytes.empty(); bytes = bytes.subspan(1)) {
      if (place == kInTag && bytes[0] != kDataTag) {
        impl_->copy_to(message);
        return 0;
      }
      place = place == kInLength && bytes[0] < 0x80 ? kInData : kInLength;
    }
    if (bytes.size() > out.size() - filled)
      throw Error(Code::kServer, "the server sent a piece of a batch that does not fit");
    std::memcpy(out.data() + filled, bytes.data(), bytes.size());
    filled += bytes.size();
  }
  return filled;
}

bool Call::is_readable() {
  if (impl_->finished || impl_->read_result) return true;
  impl_->start_read();
  void* tag = nullptr;
  bool ok = false;
  const auto long_ago = std::chrono::system_clock::time_point();
  if (impl_->queue.AsyncNext(&tag, &ok, long_ago) == grpc::CompletionQueue::GOT_EVENT)
    impl_->read_result = ok;
  return impl_->read_result.has_value();
}

void Call::fail(uint32_t code, const std::string& message) const {
  const bool is_known = code <= grpc::UNAUTHENTICATED;
  impl_->fail({is_known ? static_cast<grpc::StatusCode>(code) : grpc::UNIMPLEMENTED, message});
}

const std::string& Call::token() const { return impl_->token; }

void Call::cancel() { impl_->context.TryCancel(); }

}  // namespace sparsefeed::client::detail
