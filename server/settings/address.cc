#include "server/settings/address.h"

#include <sys/un.h>

#include <utility>  // Asio 1.74 needs it and does not include it

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <charconv>
#include <filesystem>
#include <set>

#include "base/error.h"

namespace sparsefeed::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

constexpr std::string_view kUnix = "unix:";

tcp::resolver::results_type resolve(asio::io_context& context, const std::string& host, int port) {
  boost::system::error_code error;
  auto endpoints = tcp::resolver(context).resolve(host, std::to_string(port),
                                                  tcp::resolver::numeric_service, error);
  if (error)
    fail(ErrorKind::kInvalidArgument, "cannot find the host {}: {}", quote(host), error.message());
  return endpoints;
}

void require_free_socket(const std::filesystem::path& path, bool taken) {
  namespace fs = std::filesystem;
  const auto refuse = [&](std::string_view reason) {
    fail(ErrorKind::kIo, "cannot listen on unix:{}: {}", path.string(), reason);
  };
  if (!fs::is_directory(fs::absolute(path).parent_path())) refuse("its folder does not exist");
  if (fs::exists(path) && !fs::is_socket(path)) refuse("a file of that name is in the way");
  if (taken) refuse("another server is listening there");
}

}  // namespace

Address::Address(const std::string& text) {
  if (text.starts_with(kUnix)) {
    path_ = text.substr(text.starts_with("unix://") ? kUnix.size() + 2 : kUnix.size());
    if (path_.empty() || path_.size() >= sizeof(sockaddr_un::sun_path)) {
      fail(ErrorKind::kInvalidArgument, "the socket path in {} must have 1 to {} bytes",
           quote(text), sizeof(sockaddr_un::sun_path) - 1);
    }
    if (path_.find(',') != std::string::npos) {
      fail(ErrorKind::kInvalidArgument,
           "the socket path in {} has a comma, which gRPC's clients take for a separator",
           quote(text));
    }
    return;
  }
  const size_t colon = text.rfind(':');
  host_ = text.substr(0, colon);
  const char* end = text.data() + text.size();
  uint16_t port = 0;
  const auto parsed = std::from_chars(text.data() + colon + 1, end, port);
  if (colon == std::string::npos || host_.empty() || parsed.ec != std::errc() ||
      parsed.ptr != end) {
    fail(ErrorKind::kInvalidArgument, "{} is not an address: give HOST:PORT or unix:PATH",
         quote(text));
  }
  port_ = port;
}

std::string Address::to_string() const {
  return path_.empty() ? fmt::format("{}:{}", host_, port_) : std::string(kUnix) + path_;
}

Address Address::with_port(int port) const {
  Address changed = *this;
  changed.port_ = port;
  return changed;
}

std::string Address::host() const {
  return host_.starts_with('[') ? host_.substr(1, host_.size() - 2) : host_;
}

bool Address::is_local() const {
  if (!path_.empty()) return true;
  asio::io_context context;
  const auto endpoints = resolve(context, host(), port_);
  return std::all_of(endpoints.begin(), endpoints.end(),
                     [](const auto& entry) { return entry.endpoint().address().is_loopback(); });
}

std::vector<std::string> Address::replicas() const {
  if (is_socket()) return {to_string()};
  asio::io_context context;
  std::set<std::string> v4;
  std::set<std::string> v6;
  for (const auto& entry : resolve(context, host(), port_)) {
    const asio::ip::address ip = entry.endpoint().address();
    if (ip.is_v4()) {
      v4.insert(fmt::format("{}:{}", ip.to_string(), port_));
    } else {
      v6.insert(fmt::format("[{}]:{}", ip.to_string(), port_));
    }
  }
  // A machine with addresses of both kinds is still one server.
  const std::set<std::string>& found = v4.empty() ? v6 : v4;
  return {found.begin(), found.end()};
}

bool Address::is_taken() const {
  asio::io_context context;
  boost::system::error_code error;
  return !asio::local::stream_protocol::socket(context).connect({path_}, error);
}

void Address::require_free() const {
  if (!path_.empty()) return require_free_socket(path_, is_taken());
  asio::io_context context;
  std::string reason;
  for (const auto& entry : resolve(context, host(), port_)) {
    try {
      const tcp::acceptor trial(context, entry.endpoint());
      return;
    } catch (const boost::system::system_error& error) {
      reason = error.code().message();
    }
  }
  fail(ErrorKind::kIo, "cannot listen on {}: {}", to_string(), reason);
}

}  // namespace sparsefeed::server
