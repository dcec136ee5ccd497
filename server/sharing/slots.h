#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace sparsefeed::server {

// Memory that the server writes and one client reads: one slot is filled while the other is read.
class Slots {
 public:
  static constexpr size_t kCount = 2;
  static constexpr size_t kBytesEach = size_t{4} << 20;
  static constexpr size_t kBytes = kCount * kBytesEach;

  // Sends the memory down this Unix socket, sealed against changes. Throws if either step fails.
  explicit Slots(int socket);
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  ~Slots();

  // Where a call's piece of that number goes.
  static size_t offset_of(uint64_t piece) { return piece % kCount * kBytesEach; }
  std::span<uint8_t> bytes() const { return {start_, kBytes}; }

 private:
  uint8_t* start_ = nullptr;
};

}  // namespace sparsefeed::server
