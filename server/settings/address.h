#pragma once

#include <string>
#include <vector>

namespace sparsefeed::server {

// Where the daemon listens.
class Address {
 public:
  // HOST:PORT or unix:PATH. Throws for anything else.
  explicit Address(const std::string& text);

  std::string to_string() const;
  Address with_port(int port) const;

  bool is_socket() const { return !path_.empty(); }
  std::string host() const;  // without brackets
  int port() const { return port_; }

  // Whether only this machine can reach the address.
  bool is_local() const;

  // HOST:PORT for each of the name's records, as a client takes them for replicas.
  std::vector<std::string> replicas() const;

  // Whether a server is listening on this Unix socket.
  bool is_taken() const;

  // Throws, saying why, unless the address can be listened on. gRPC would take a socket file away
  // from a running server, and gives no reason when it fails.
  void require_free() const;

 private:
  std::string path_;  // of a Unix socket, or else:
  std::string host_;  // an IPv6 address keeps its brackets
  int port_ = 0;
};

}  // namespace sparsefeed::server
