#include "server/admin/http_server.h"

#include <pthread.h>

#include <utility>  // Asio 1.74 needs it and does not include it

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <deque>
#include <sstream>
#include <thread>

#include "server/admin/routes.h"
#include "server/base/log.h"
#include "server/service/access/peer_user.h"
#include "server/settings/address.h"
#include "server/settings/certificates.h"

namespace sparsefeed::server {
namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr auto kConnectionTime = 10s;
constexpr uint32_t kLargestHeader = 32 << 10;  // browsers send all of localhost's cookies
constexpr char kTlsHandshake = 0x16;           // the first byte of a handshake

template <class Text>
std::string to_string(const Text& text) {
  return {text.data(), text.size()};
}

// One request and its answer. With TLS on, a plain request is still read, for it may be a probe.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, std::shared_ptr<asio::ssl::context> tls, Daemon& daemon)
      : socket_(std::move(socket)), tls_(std::move(tls)), daemon_(daemon) {
    parser_.header_limit(kLargestHeader);
    parser_.body_limit(0);
  }

  void start() {
    deadline_.async_wait([weak = weak_from_this()](error_code) {
      if (const auto self = weak.lock()) self->close();
    });
    socket_.async_receive(asio::buffer(scratch_, 1), tcp::socket::message_peek,
                          [this, self = shared_from_this()](error_code error, size_t) {
                            if (error) return;
                            const bool is_tls = scratch_[0] == kTlsHandshake && tls_ != nullptr;
                            is_tls ? shake_hands() : read(socket_);
                          });
  }

  void close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
  }

 private:
  using Encrypted = asio::ssl::stream<tcp::socket&>;

  void shake_hands() {
    encrypted_.emplace(socket_, *tls_);
    encrypted_->async_handshake(
        Encrypted::server, [this, self = shared_from_this()](error_code error) {
          error ? log::warn("refused {} over HTTP: TLS: {}", peer(), error.message())
                : read(*encrypted_);
        });
  }

  template <class Stream>
  void read(Stream& stream) {
    http::async_read_header(stream, buffer_, parser_,
                            [this, self = shared_from_this(), &stream](error_code error, size_t) {
                              set_response(answer(error));
                              asio::async_write(stream, asio::buffer(response_),
                                                [this, self](error_code, size_t) { hang_up(); });
                            });
  }

  HttpResponse answer(error_code error) {
    if (error == http::error::header_limit) return {431, "the header is too large\n"};
    if (error == http::error::body_limit) return {413, "a request takes no body\n"};
    if (error) return {400, "this port speaks HTTP/1.1\n"};
    const auto& header = parser_.get();
    HttpRequest request{.method = to_string(header.method_string()),
                        .target = to_string(header.target()),
                        .host = to_string(header[http::field::host]),
                        .peer = peer(),
                        .encrypted = encrypted_.has_value()};
    request.credentials.take_authorization(to_string(header[http::field::authorization]));
    if (const X509* certificate =
            encrypted_ ? SSL_get0_peer_certificate(encrypted_->native_handle()) : nullptr)
      request.credentials.certificate_expiry = expiry_of(*certificate);
    if (daemon_.current()->access.goes_by_user())
      request.credentials.user = user_behind(socket_.native_handle());
    return respond(request, daemon_);
  }

  void set_response(const HttpResponse& response) {
    http::response<http::empty_body> head;
    head.result(response.status);
    head.keep_alive(false);
    head.content_length(response.body.size());
    head.set(http::field::content_type, response.content_type);
    for (const auto& [name, value] : response.headers) head.insert(name, value);
    std::ostringstream text;
    text << head.base();
    response_ = text.str() + (parser_.get().method() == http::verb::head ? "" : response.body);
  }

  void hang_up() {
    if (encrypted_) return encrypted_->async_shutdown([self = shared_from_this()](error_code) {});
    error_code ignored;
    std::ignore = socket_.shutdown(tcp::socket::shutdown_send, ignored);
    discard();
  }

  // Closing with bytes unread would reset the connection, and the answer could be lost.
  void discard() {
    socket_.async_read_some(asio::buffer(scratch_),
                            [this, self = shared_from_this()](error_code error, size_t count) {
                              discarded_ += count;
                              if (!error && discarded_ < size_t{32} * kLargestHeader) discard();
                            });
  }

  std::string peer() const {
    error_code ignored;
    return socket_.remote_endpoint(ignored).address().to_string();
  }

  tcp::socket socket_;
  std::shared_ptr<asio::ssl::context> tls_;
  Daemon& daemon_;
  asio::steady_timer deadline_{socket_.get_executor(), kConnectionTime};
  std::optional<Encrypted> encrypted_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::empty_body> parser_;
  std::string response_;
  std::array<char, 4096> scratch_{};
  size_t discarded_ = 0;
};

asio::ssl::context make_context(const Tls& tls) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  context.use_certificate_chain(asio::buffer(tls.certificates));
  context.use_private_key(asio::buffer(tls.private_key), asio::ssl::context::pem);
  if (!tls.client_authorities.empty()) {
    context.add_certificate_authority(asio::buffer(tls.client_authorities));
    // A certificate is verified here if there is one. The routes that need one check that.
    context.set_verify_mode(asio::ssl::verify_peer);
    // Without a name for its sessions, OpenSSL fails every client that tries to resume one.
    const unsigned char name = 0;
    SSL_CTX_set_session_id_context(context.native_handle(), &name, 1);
  }
  return context;
}

}  // namespace

class HttpServer::Impl {
 public:
  Impl(Daemon& daemon, size_t most_connections)
      : daemon_(daemon), most_connections_(most_connections) {
    const Address address(daemon.settings().http_listen.value());
    listen(address);
    url_ = fmt::format("{}://{}/", current_tls() ? "https" : "http",
                       address.with_port(acceptor_.local_endpoint().port()).to_string());
    accept();
    thread_ = std::thread([this] { run(); });
  }

  ~Impl() {
    context_.stop();
    thread_.join();
  }

  const std::string& url() const { return url_; }

 private:
  std::shared_ptr<asio::ssl::context> current_tls() {
    if (const auto files = daemon_.tls(); std::exchange(tls_files_, files) != files)
      tls_ = std::make_shared<asio::ssl::context>(make_context(*files));
    return tls_;
  }

  // gRPC takes a wildcard for both IPv4 and IPv6, and a probe may come by either.
  bool listen_on_both_stacks(uint16_t port) try {
    tcp::acceptor acceptor(context_, tcp::v6());
    acceptor.set_option(asio::ip::v6_only(false));
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind({tcp::v6(), port});
    acceptor.listen();
    acceptor_ = std::move(acceptor);
    return true;
  } catch (const boost::system::system_error&) {
    return false;
  }

  void listen(const Address& address) {
    std::string reason;
    for (const auto& entry :
         tcp::resolver(context_).resolve(address.host(), std::to_string(address.port()))) {
      const tcp::endpoint endpoint = entry.endpoint();
      if (endpoint.address().is_unspecified() && listen_on_both_stacks(endpoint.port())) return;
      try {
        acceptor_ = tcp::acceptor(context_, endpoint);
        return;
      } catch (const boost::system::system_error& error) {
        reason = error.code().message();
      }
    }
    fail(ErrorKind::kIo,
         "cannot listen on {} for HTTP: {}; give --http-listen another address, or __none__",
         address.to_string(), reason);
  }

  void run() {
    pthread_setname_np(pthread_self(), "sf-http");
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        log::error("an HTTP request failed: {}", error.what());
      }
    }
  }

  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        // Most likely the descriptors are used up, which trying again at once would not cure.
        log::warn("cannot accept an HTTP connection: {}", error.message());
        pause_.expires_after(100ms);
        return pause_.async_wait([this](error_code) { accept(); });
      }
      accept();
      // The oldest connection makes room, so that idle connections cannot keep a probe out.
      std::erase_if(connections_, [](const auto& connection) { return connection.expired(); });
      if (connections_.size() == most_connections_) {
        connections_.front().lock()->close();
        connections_.pop_front();
      }
      const auto connection =
          std::make_shared<Connection>(std::move(socket), current_tls(), daemon_);
      connections_.push_back(connection);
      connection->start();
    });
  }

  Daemon& daemon_;
  const size_t most_connections_;
  std::shared_ptr<const Tls> tls_files_;
  std::shared_ptr<asio::ssl::context> tls_;  // made of those
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  std::deque<std::weak_ptr<Connection>> connections_;
  std::string url_;
  std::thread thread_;
};

HttpServer::HttpServer(Daemon& daemon, size_t most_connections)
    : impl_(std::make_unique<Impl>(daemon, most_connections)) {}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const { return impl_->url(); }

}  // namespace sparsefeed::server
