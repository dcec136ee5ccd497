#include "server/admin/probe.h"

#include <utility>  // Asio 1.74 needs it and does not include it

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "base/error.h"

namespace sparsefeed::server {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

void require_ready(const Address& address, std::chrono::milliseconds timeout) {
  asio::io_context context;
  tcp::socket socket(context);
  const http::request<http::empty_body> request(http::verb::get, "/readyz", 10);
  boost::beast::flat_buffer buffer;
  http::response_parser<http::string_body> response;

  error_code error;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  // Runs one step, unless an earlier one has failed. Only asynchronous steps can time out.
  const auto run = [&](const auto& start) {
    if (error) return;
    error = asio::error::timed_out;
    start([&](error_code outcome, const auto& /*result*/) { error = outcome; });
    context.restart();
    context.run_until(deadline);
  };
  const auto hosts =
      tcp::resolver(context).resolve(address.host(), std::to_string(address.port()), error);
  run([&](auto done) { asio::async_connect(socket, hosts, done); });
  run([&](auto done) { http::async_write(socket, request, done); });
  run([&](auto done) { http::async_read_header(socket, buffer, response, done); });

  const std::string name = address.to_string();
  if (error && response.got_some()) fail(ErrorKind::kUnavailable, "{} is not an HTTP port", name);
  if (error) fail(ErrorKind::kUnavailable, "nothing answers at {}: {}", name, error.message());
  if (response.get().result() != http::status::ok)
    fail(ErrorKind::kUnavailable, "{} is not ready: status {}", name, response.get().result_int());
}

}  // namespace sparsefeed::server
