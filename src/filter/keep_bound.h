#pragma once

#include <vector>

#include "filter/chance.h"
#include "filter/own_rules.h"

namespace sparsefeed::filter {

// What can be told of a keep's chance without working it out. It saves time, and changes no result.
struct KeepBound {
  KeepBound(const expression::Expression& keep, int source);

  // The chance is at most the product of these two. The last ply stands for every later one.
  std::vector<Chance> by_ply;
  ByPieceCount<Chance> by_piece_count{};

  bool drops_captures = false;  // en passant aside
  bool drops_placeholders = false;
};

}  // namespace sparsefeed::filter
