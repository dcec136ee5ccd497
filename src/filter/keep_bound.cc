#include "filter/keep_bound.h"

#include "base/arithmetic.h"
#include "expression/expression.h"

namespace sparsefeed::filter {
namespace {

using expression::Expression;
using expression::Variable;

constexpr int kLastPlyApart = 127;

Chance most_where(const Expression& keep, std::initializer_list<Expression::Assumption> given) {
  return static_cast<Chance>(keep.range_where(given).most);
}

Expression::Assumption is(Variable variable, double value) { return {variable, {value, value}}; }

}  // namespace

KeepBound::KeepBound(const Expression& keep, int source)
    : drops_captures(most_where(keep, {is(Variable::kCapture, 1), is(Variable::kEnPassant, 0),
                                       is(Variable::kCastling, 0)}) == 0),
      drops_placeholders(most_where(keep, {is(Variable::kPlaceholderZero, 1)}) == 0) {
  std::vector<ByPieceCount<Chance>> most(keep.names(Variable::kPly) ? kLastPlyApart + 1 : 1);
  for (size_t ply = 0; ply < most.size(); ++ply) {
    Expression::Assumption plies = is(Variable::kPly, static_cast<double>(ply));
    if (ply + 1 == most.size()) plies.range.most = UINT16_MAX;
    for (int pieces = 2; pieces <= 32; ++pieces) {
      most[ply][pieces] = pieces > 2 && !keep.names(Variable::kPieces)
                              ? most[ply][2]
                              : most_where(keep, {plies, is(Variable::kPieces, pieces),
                                                  is(Variable::kSource, source)});
      by_piece_count[pieces] = std::max(by_piece_count[pieces], most[ply][pieces]);
    }
  }
  for (const ByPieceCount<Chance>& of_ply : most) {
    uint64_t share = 0;
    for (size_t pieces = 0; pieces < of_ply.size(); ++pieces) {
      if (of_ply[pieces] == 0) continue;
      share = std::max(share, divide_up(uint64_t{of_ply[pieces]} << 31, by_piece_count[pieces]));
    }
    by_ply.push_back(static_cast<Chance>(share));
  }
  while (by_ply.size() > 1 && by_ply.back() == by_ply[by_ply.size() - 2]) by_ply.pop_back();
}

}  // namespace sparsefeed::filter
