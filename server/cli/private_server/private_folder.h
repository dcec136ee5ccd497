#pragma once

#include <filesystem>

#include "server/settings/address.h"

namespace sparsefeed::server {

inline Address private_address(const std::filesystem::path& folder) {
  return Address("unix:" + (folder / "socket").string());
}

// Throws unless the open folder is this user's and closed to everyone else.
void require_private(int descriptor, const std::filesystem::path& folder);

// Where a private server and the processes that use it meet. It holds:
//
//   socket  the server's address
//   log     what the server prints
//   users   a file on which each user holds a shared flock. The kernel drops that however the user
//           ends, and the server stops once it can lock the file alone.
//
// The server removes the folder before it lets go of the lock, so a process that gets its lock on a
// file that no longer exists must start over.
class PrivateFolder {
 public:
  explicit PrivateFolder(std::filesystem::path path);
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  // Once true, no new user gets in.
  bool abandoned();

 private:
  std::filesystem::path path_;
  int users_ = -1;
  bool abandoned_ = false;
};

}  // namespace sparsefeed::server
