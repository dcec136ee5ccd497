// A health check for images that have no curl.

#include "server/admin/probe.h"
#include "server/cli/commands.h"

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
  require_ready(Address(address.empty() ? configured_address() : address), std::chrono::seconds(3));
}

}  // namespace sparsefeed::server
