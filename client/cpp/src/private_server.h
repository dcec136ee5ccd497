#pragma once

#include <sys/types.h>

#include <string>

#include "sparsefeed/client.h"

namespace sparsefeed::client::detail {

// A child that runs `sparsefeed join`, which finds or starts the server and keeps it alive until
// the child's standard input closes.
class PrivateServer {
 public:
  explicit PrivateServer(const LocalOptions& options);
  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  ~PrivateServer() { release(); }

  const std::string& address() const { return address_; }

 private:
  void release() const;

  std::string address_;
  pid_t child_ = 0;
  int socket_ = -1;  // the child's standard input and output
};

}  // namespace sparsefeed::client::detail
