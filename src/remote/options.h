#pragma once

#include <chrono>
#include <cstddef>

namespace sparsefeed::remote {

struct FetchOptions {
  static constexpr size_t kMostConnections = 64;

  size_t connections = 16;                      // for the files of one stream
  std::chrono::duration<double> timeout{30.0};  // how long a service may be silent
};

}  // namespace sparsefeed::remote
