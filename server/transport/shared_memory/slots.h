#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sparsefeed::server {

// Memory that the server writes and one client reads: one slot is filled while the other is read.
// A piece may also take both.
class Slots {
 public:
  static constexpr size_t kBytesEach = size_t{8} << 20;
  static constexpr size_t kBytes = 2 * kBytesEach;

  // Sends the memory down this Unix socket, sealed against changes. Throws if either step fails.
  explicit Slots(int socket);
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  ~Slots();

  std::span<uint8_t> bytes() const { return {start_, kBytes}; }

 private:
  uint8_t* start_ = nullptr;
};

}  // namespace sparsefeed::server
