#pragma once

#include "features/pair_table.h"

namespace sparsefeed::features {

// Full_Threats: a feature for each piece that attacks or defends another. A position's two rows
// always have the same length.
struct FullThreats {
  static constexpr int kInputs = 59'808;
  static constexpr int kWidth = 128;

  // The first index by 10 * attacker + target, where a piece is 2 * type + enemy. The attack's
  // number among the attacker's on an empty board is added to it.
  static const std::array<uint16_t, 128>& starts();

  // It is made on first use.
  static const PairTable& table();
};

}  // namespace sparsefeed::features
