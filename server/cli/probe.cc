// A health check for images that have no curl.

#include <utility>  // Asio 1.74 needs it and does not include it

#include <boost/asio/ip/tcp.hpp>

#include "server/cli/commands.h"
#include "server/settings/address.h"

namespace sparsefeed::server {
namespace {

// In a container, the probe has the server's variables, though not its flags.
std::string configured_address() {
  Settings::Flags flags;
  flags.values["roots"] = {"/"};
  try {
    return Settings::load(flags).http_listen.value_or(kDefaultHttpAddress);
  } catch (const Error&) {
    return kDefaultHttpAddress;  // the variables make sense only with those flags
  }
}

}  // namespace

void probe(const std::string& address) {
  const Address where(address.empty() ? configured_address() : address);
  boost::asio::ip::tcp::iostream stream;
  stream.expires_after(std::chrono::seconds(3));
  stream.connect(where.host(), std::to_string(where.port()));
  stream << "GET /readyz HTTP/1.0\r\n\r\n" << std::flush;
  std::string version;
  std::string status;
  if (!(stream >> version >> status))
    fail(ErrorKind::kUnavailable, "nothing answers at {}: {}", where.to_string(),
         stream.error().message());
  if (!version.starts_with("HTTP/"))
    fail(ErrorKind::kUnavailable, "{} is not an HTTP port", where.to_string());
  if (status != "200")
    fail(ErrorKind::kUnavailable, "{} is not ready: status {}", where.to_string(), quote(status));
}

}  // namespace sparsefeed::server
