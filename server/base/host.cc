#include "server/base/host.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "server/base/text.h"

namespace sparsefeed::server {

const std::string& host_name() {
  static const std::string name = [] {
    std::array<char, HOST_NAME_MAX + 1> text{};
    ::gethostname(text.data(), HOST_NAME_MAX);
    return one_line(text.data());
  }();
  return name;
}

const std::string& own_user_name() {
  static const std::string name = [] {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> texts{};
    ::getpwuid_r(::geteuid(), &entry, texts.data(), texts.size(), &found);
    return found != nullptr ? one_line(found->pw_name) : std::to_string(::geteuid());
  }();
  return name;
}

}  // namespace sparsefeed::server
