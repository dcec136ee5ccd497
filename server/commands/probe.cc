// A health check for images that have no curl.

#include <utility>  // Asio 1.74 needs it and does not include it

#include <boost/asio/ip/tcp.hpp>

#include "server/address.h"
#include "server/commands/commands.h"

namespace sparsefeed::server {

void probe(const std::string& address) {
  const Address where(address);
  boost::asio::ip::tcp::iostream stream;
  stream.expires_after(std::chrono::seconds(3));
  stream.connect(where.host(), std::to_string(where.port()));
  stream << "GET /readyz HTTP/1.0\r\n\r\n" << std::flush;
  std::string version;
  std::string status;
  if (!(stream >> version >> status))
    fail(ErrorKind::kUnavailable, "nothing answers at {}: {}", address, stream.error().message());
  if (!version.starts_with("HTTP/"))
    fail(ErrorKind::kUnavailable, "{} is not an HTTP port", address);
  if (status != "200")
    fail(ErrorKind::kUnavailable, "{} is not ready: status {}", address, quote(status));
}

}  // namespace sparsefeed::server
