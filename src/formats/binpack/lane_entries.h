// From one lane of a vector to ordinary values. Include this inside a target region.
#pragma once

#include "formats/binpack/lane_step.h"

namespace sparsefeed::formats::binpack {

// `lane` counts through all of a decoder's vectors.
template <class V>
uint64_t wide(const V& vector, int lane) {
  return lanes::get<uint64_t>(vector, lane & (sizeof(V) / sizeof(uint64_t) - 1));
}

template <class N>
uint32_t number(const N& vector, int lane) {
  return lanes::get<uint32_t>(vector, lane & (sizeof(N) / sizeof(uint32_t) - 1));
}

inline uint16_t saturated(uint32_t ply) {
  return static_cast<uint16_t>(std::min<uint32_t>(ply, UINT16_MAX));
}

template <class V>
chess::Position position_in(const LaneState<V>& state, int lane) {
  const bool black = wide(state.ahead, lane) == LaneState<V>::kBlack;
  const uint64_t us = wide(state.us, lane);
  const uint64_t them = wide(state.them, lane);
  const uint64_t swap = (us ^ them) & chess::all_if(black ? 1 : 0);
  return {.colors = {us ^ swap, them ^ swap},
          .pawns = wide(state.pawns, lane),
          .diagonal = wide(state.diagonal, lane),
          .straight = wide(state.straight, lane),
          .kings = wide(state.kings, lane),
          .castling_rooks = wide(state.castling_rooks, lane),
          .side_to_move = static_cast<chess::Color>(black),
          .rule50 = static_cast<uint8_t>(number(state.rule50, lane))};
}

// The entry that a step has read in one lane, from its states before and after. Its move must be an
// ordinary one.
template <class V>
struct ReadEntry {
  chess::Entry entry() const {
    const uint32_t turn = wide(now.ahead, lane) == LaneState<V>::kBlack ? ~0U : 0;
    const uint64_t movers = wide(now.us, lane);
    const uint64_t moved = wide(next.them, lane);
    return {.position = position_in(now, lane),
            .move = {chess::lowest(movers & ~moved), chess::lowest(moved & ~movers)},
            .score = static_cast<int16_t>(number(next.score, lane)),
            .ply = saturated(number(now.ordinal, lane) + number(chain.ply_less_ordinal, lane)),
            .result = static_cast<int8_t>((number(chain.whites_result, lane) ^ turn) - turn)};
  }

  const LaneState<V>& now;
  const LaneState<V>& next;
  const LaneChain<V>& chain;
  int lane;
};

// Like a chess::Packer, but inline.
struct InlinePacker {
  void operator()(const chess::Entry& entry, chess::Record& record) const {
    if (uses_pext) return chess::pack_with<chess::Bmi2Kit>(entry, record);
    chess::pack_with<chess::PortableKit>(entry, record);
  }

  bool uses_pext = has_fast_pext();
};

}  // namespace sparsefeed::formats::binpack
