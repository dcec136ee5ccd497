#include "formats/writer.h"

#include "formats/format.h"
#include "formats/views.h"

namespace sparsefeed::formats {
namespace {

constexpr size_t kPieceBytes = size_t{256} << 10;

// By Loss.
constexpr std::array kLossNames = {
    "entries left out, whose move is Chess960 castling",
    "entries left out, which have no move that fits the board",
    "entries lost their move",
    "entries lost their ply, or had it changed",
    "scores of -32768 became -32767",
    "scores are 32002, which means none, but will pass for real in other programs",
    "entries with Black to move were mirrored",
    "entries lost their castling rights",
    "entries lost Chess960 castling rights",
    "entries lost their en passant square",
    "entries lost their half-move clock, or had it changed",
};

}  // namespace

uint64_t Writer::left_out() const {
  return losses_[static_cast<size_t>(Loss::kLeftOutChess960Castling)] +
         losses_[static_cast<size_t>(Loss::kLeftOutWithoutMove)];
}

Tally Writer::losses() const {
  static_assert(kLossNames.size() == static_cast<size_t>(Loss::kCount));
  Tally tally;
  for (size_t i = 0; i < losses_.size(); ++i) {
    if (losses_[i] > 0) tally[kLossNames[i]] = losses_[i];
  }
  return tally;
}

std::vector<std::pair<const char*, const char*>> Writer::usual_losses(const Format& format) {
  if (!format.has_only_board) return {};  // no other loses more than its moves so
  const auto name = [](Loss loss) { return kLossNames[static_cast<size_t>(loss)]; };
  return {{name(Loss::kMove), "moves"},
          {name(Loss::kPly), "plies"},
          {name(Loss::kSideToMove), nullptr},
          {name(Loss::kCastlingRights), "castling rights"},
          {name(Loss::kEnPassant), "en passant squares"},
          {name(Loss::kRule50), "clocks"}};
}

bool Writer::fit_to_orthodox_chess(chess::Entry& entry) {
  chess::Position& position = entry.position;
  position.drop_idle_en_passant();
  const chess::Bitboard unorthodox = position.unorthodox_rooks();
  if (unorthodox == 0) return true;
  if (entry.move.kind() == chess::Move::Kind::kCastling && (unorthodox & bit(entry.move.to()))) {
    lose(Loss::kLeftOutChess960Castling);
    return false;
  }
  lose(Loss::kChess960Rights);
  position.castling_rooks ^= unorthodox;
  return true;
}

uint16_t Writer::move_number(const chess::Entry& entry) {
  lose(Loss::kPly, entry.ply % 2 != index(entry.position.side_to_move));
  return static_cast<uint16_t>(entry.ply / 2 + 1);
}

int16_t Writer::movers_score(const chess::Entry& entry) {
  lose(Loss::kNoScoreMark, entry.score == chess::Entry::kNoScore);
  return entry.score;
}

int16_t Writer::whites_score(const chess::Entry& entry) {
  const bool black = entry.position.side_to_move == chess::Color::kBlack;
  lose(Loss::kScore, black && entry.score == INT16_MIN);
  return turn_score(movers_score(entry), black);
}

void Writer::put(const void* bytes, size_t count) {
  const auto* first = static_cast<const uint8_t*>(bytes);
  pending_.insert(pending_.end(), first, first + count);
  if (pending_.size() >= kPieceBytes) flush();
}

void Writer::flush() {
  if (!pending_.empty()) sink_(pending_);
  pending_.clear();
}

}  // namespace sparsefeed::formats
