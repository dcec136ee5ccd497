#include "chess/notation.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "chess/fen.h"
#include "chess/moves.h"
#include "chess/words.h"

namespace sparsefeed::chess {
namespace {

constexpr bool is_file(char letter) { return letter >= 'a' && letter <= 'h'; }
constexpr bool is_rank(char letter) { return letter >= '1' && letter <= '8'; }

std::optional<Square> to_square(char file, char rank) {
  if (!is_file(file) || !is_rank(rank)) return std::nullopt;
  return make_square(file - 'a', rank - '1');
}

std::optional<PieceType> to_piece(char capital) {
  // Without a branch on which it is.
  int found = 0;
  for (int type = 0; type < 6; ++type) found += kPieceLetters[type] == capital ? type + 1 : 0;
  return found == 0 ? std::nullopt : std::optional(static_cast<PieceType>(found - 1));
}

std::optional<PieceType> to_promoted(char letter) {
  const auto type = to_piece(static_cast<char>(letter & ~32));
  return type == PieceType::kPawn || type == PieceType::kKing ? std::nullopt : type;
}

[[noreturn, gnu::noinline]] void reject_text(std::string_view text) {
  fail(ErrorKind::kInvalidArgument, "{} is not a move", quote(text));
}

[[noreturn, gnu::noinline]] void reject_move(const Position& position, std::string_view text,
                                             std::string_view verdict) {
  std::string board;
  append_position(position, board);
  fail(ErrorKind::kInvalidArgument, "the move {} is {} in {}", quote(text), verdict, board);
}

// Castling is the king's step of two files, or the king onto its own rook.
Move move_between(const Position& position, Square from, Square to,
                  std::optional<PieceType> promoted) {
  if (promoted) return {from, to, Move::Kind::kPromotion, *promoted};
  if ((position.kings & position.us() & bit(from)) && rank_of(from) == rank_of(to)) {
    if (position.us() & position.straight & bit(to)) return {from, to, Move::Kind::kCastling};
    if (file_of(from) == 4 && (file_of(to) == 2 || file_of(to) == 6)) {
      return {from, make_square(to > from ? 7 : 0, rank_of(from)), Move::Kind::kCastling};
    }
  }
  const bool en_passant = kind_of(position, from, to) == Move::Kind::kEnPassant;
  return {from, to, en_passant ? Move::Kind::kEnPassant : Move::Kind::kOrdinary};
}

Move castling_move(const Position& position, bool kingside) {
  const Square king = position.king(position.side_to_move);
  const Bitboard queenside = bit(king) - 1;
  const Bitboard rooks =
      position.castling_rooks & position.us() & (kingside ? ~queenside : queenside);
  return rooks == 0 ? Move() : Move(king, lowest(rooks), Move::Kind::kCastling);
}

// The mover's pieces of a type that might get to `to`. `fits` has the last word.
Bitboard origins_of(const Position& position, PieceType type, Square to) {
  const Bitboard around = type == PieceType::kPawn
                              ? king_attacks(to) | file_mask(file_of(to))
                              : attacks(position.side_to_move, type, to, position.occupied());
  return around & position.of(type) & position.us();
}

// What the text of a move other than castling says.
struct Written {
  std::optional<PieceType> piece;
  Bitboard from = ~Bitboard{0};
  bool names_file = false;
  Square to{};
  std::optional<PieceType> promoted;
};

std::optional<Written> read_written(std::string_view text) {
  Written written;
  if (text.size() > 2 && !is_rank(text.back())) {
    written.promoted = to_promoted(text.back());
    if (!written.promoted) return std::nullopt;
    text.remove_suffix(text[text.size() - 2] == '=' ? 2 : 1);
  }
  const auto to = text.size() < 2 ? std::nullopt : to_square(text[text.size() - 2], text.back());
  if (!to) return std::nullopt;
  written.to = *to;
  text.remove_suffix(2);
  if (text.ends_with('x') || text.ends_with('-')) text.remove_suffix(1);
  if (!text.empty() && is_rank(text.back())) {
    written.from &= rank_mask(text.back() - '1');
    text.remove_suffix(1);
  }
  if (!text.empty() && is_file(text.back())) {
    written.from &= file_mask(text.back() - 'a');
    written.names_file = true;
    text.remove_suffix(1);
  }
  if (text.size() == 1) written.piece = to_piece(text[0]);
  if (!text.empty() && !written.piece) return std::nullopt;
  return written;
}

bool can_play(const Position& position, Move move) {
  return fits(position, move) && is_legal(position, move);
}

std::string_view without_marks(std::string_view text) {
  const auto is_mark = [](char c) { return c == '+' || c == '#' || c == '!' || c == '?'; };
  while (!text.empty() && is_mark(text.back())) text.remove_suffix(1);
  return text;
}

bool is_null_move(std::string_view bare) { return bare == "--" || bare == "0000" || bare == "Z0"; }
bool is_short_castling(std::string_view bare) { return bare == "O-O" || bare == "0-0"; }
bool is_long_castling(std::string_view bare) { return bare == "O-O-O" || bare == "0-0-0"; }

// The standard spelling of a move that has another, or else nothing.
[[gnu::noinline]] std::string respell(std::string_view bare) {
  for (const std::string_view suffix : {"ep", "e.p.", "e.p"}) {
    if (bare.ends_with(suffix)) bare = without_marks(bare.substr(0, bare.size() - suffix.size()));
  }
  if (is_word(bare, "o-o") || is_word(bare, "oo")) return "O-O";
  if (is_word(bare, "o-o-o") || is_word(bare, "ooo")) return "O-O-O";
  std::string text(bare);
  std::erase_if(text, [](char letter) { return letter == ':' || letter == '/'; });
  const bool is_uci = text.size() >= 4 && is_rank(text[1]) && is_rank(text[3]) &&
                      is_file(to_lower(text[0])) && !is_file(text[2]);
  if (is_uci) std::ranges::transform(text, text.begin(), to_lower);
  return read_written(text) ? text : "";
}

[[gnu::noinline]] Move parse_respelled(const Position& position, std::string_view text,
                                       bool* respelled) {
  const std::string standard = respell(without_marks(text));
  if (standard.empty()) reject_text(text);
  if (respelled != nullptr) *respelled = true;
  return parse_san(position, standard);
}

}  // namespace

bool looks_like_move(std::string_view text) {
  const std::string_view bare = without_marks(text);
  return is_null_move(bare) || is_short_castling(bare) || is_long_castling(bare) ||
         !respell(bare).empty();
}

Move parse_uci(const Position& position, std::string_view text) {
  if (text == "0000") return {};
  if (text.size() != 4 && text.size() != 5) reject_text(text);
  const auto from = to_square(to_lower(text[0]), text[1]);
  const auto to = to_square(to_lower(text[2]), text[3]);
  const auto promoted = text.size() == 5 ? to_promoted(text[4]) : std::nullopt;
  if (!from || !to || (text.size() == 5 && !promoted)) reject_text(text);
  return move_between(position, *from, *to, promoted);
}

[[gnu::flatten]] Move parse_san(const Position& position, std::string_view text, bool* respelled) {
  const std::string_view bare = without_marks(text);
  if (is_null_move(bare)) {
    if (position.in_check()) reject_move(position, text, "not legal");
    return {};
  }
  const bool kingside = is_short_castling(bare);
  if (kingside || is_long_castling(bare)) {
    const Move move = castling_move(position, kingside);
    if (!can_play(position, move)) reject_move(position, text, "not legal");
    return move;
  }

  const std::optional<Written> written = read_written(bare);
  if (!written) return parse_respelled(position, text, respelled);
  Bitboard origins = written->from;
  const bool is_uci = !written->piece && is_single(origins);
  if (!is_uci) {
    const PieceType type = written->piece.value_or(PieceType::kPawn);
    origins &= origins_of(position, type, written->to);
    if (type == PieceType::kPawn && !written->names_file)
      origins &= file_mask(file_of(written->to));
  }
  Move found;
  while (origins != 0) {
    const Move move = move_between(position, pop_lowest(origins), written->to, written->promoted);
    if (!can_play(position, move)) continue;
    if (found != Move()) reject_move(position, text, "ambiguous");
    found = move;
  }
  if (found == Move()) reject_move(position, text, "not legal");
  return found;
}

std::string to_san(const Position& position, Move move) {
  if (move.kind() == Move::Kind::kCastling) return move.to() > move.from() ? "O-O" : "O-O-O";
  const PieceType type = position.type_at(move.from());
  const std::string from = name_of(move.from());
  std::string text;
  if (type == PieceType::kPawn) {
    if (file_of(move.from()) != file_of(move.to())) text = {from[0], 'x'};
  } else {
    Bitboard rivals = 0;
    for (Bitboard rest = origins_of(position, type, move.to()) & ~bit(move.from()); rest != 0;) {
      const Square rival = pop_lowest(rest);
      if (is_legal(position, {rival, move.to()})) rivals |= bit(rival);
    }
    const bool shares_file = (rivals & file_mask(file_of(move.from()))) != 0;
    const bool shares_rank = (rivals & rank_mask(rank_of(move.from()))) != 0;
    text = kPieceLetters[index(type)];
    if (rivals != 0 && (!shares_file || shares_rank)) text += from[0];
    if (shares_file) text += from[1];
    if (position.them() & bit(move.to())) text += 'x';
  }
  text += name_of(move.to());
  if (move.kind() == Move::Kind::kPromotion) text += {'=', kPieceLetters[index(move.promoted())]};
  return text;
}

}  // namespace sparsefeed::chess
