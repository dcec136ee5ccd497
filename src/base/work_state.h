#pragma once

#include <cstdint>

namespace sparsefeed {

// What long work says after each short turn. Between turns it can be set aside or given up.
enum class WorkState : uint8_t {
  kDone,
  kUnfinished,
  kWaiting,  // for another process or the network, so the next turn should not come at once
};

}  // namespace sparsefeed
