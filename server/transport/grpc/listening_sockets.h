#pragma once

#include <vector>

#include "base/descriptor.h"
#include "server/settings/address.h"

namespace sparsefeed::server {

// The non-blocking sockets that listen on one address. A host's name may stand for several.
class ListeningSockets {
 public:
  // Throws if it can listen on none. With `is_private`, a Unix socket lets in only this user.
  ListeningSockets(const Address& address, bool is_private);
  ListeningSockets(const ListeningSockets&) = delete;
  ListeningSockets& operator=(const ListeningSockets&) = delete;
  // Removes a Unix socket's file.
  ~ListeningSockets();

  const std::vector<Descriptor>& all() const { return sockets_; }

  // With the real port in place of 0.
  const Address& address() const { return address_; }

 private:
  void listen_on_path(bool is_private);
  void listen_on_host();

  Address address_;
  std::vector<Descriptor> sockets_;
};

}  // namespace sparsefeed::server
