// A stand-in for LDAP or mDNS, for LD_PRELOAD: only getaddrinfo knows the name feed.invalid. Its
// address is in the file that ADDRESS_OF_FEED names.

#include <dlfcn.h>
#include <netdb.h>

#include <cstdlib>
#include <fstream>
#include <string>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
extern "C" [[gnu::visibility("default")]] int getaddrinfo(const char* name, const char* service,
                                                          const addrinfo* hints, addrinfo** found) {
  static const auto real =
      reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"));
  if (name == nullptr || std::string_view(name) != "feed.invalid")
    return real(name, service, hints, found);
  std::string address;
  std::ifstream(std::getenv("ADDRESS_OF_FEED")) >> address;  // NOLINT(concurrency-mt-unsafe)
  return real(address.c_str(), service, hints, found);
}
