#include "chess/fen.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "base/error.h"

namespace sparsefeed::chess {
namespace {

constexpr std::string_view kPieceLetters = "PNBRQKpnbrqk";
constexpr size_t kLongestFen = 256;
constexpr int kLargestMoveNumber = 32768;

std::string name_of(Square square) {
  return {static_cast<char>('a' + file_of(square)), static_cast<char>('1' + rank_of(square))};
}

bool is_orthodox_castling(Square king, Square rook) {
  return file_of(king) == 4 && (bit(rook) & (kFileA | kFileH)) != 0;
}

class FenParser {
 public:
  explicit FenParser(std::string_view fen) : fen_(fen) {}

  Entry parse() {
    if (fen_.size() > kLongestFen) reject(fmt::format("it is longer than {} bytes", kLongestFen));
    std::vector<std::string_view> fields = split();
    if (fields.size() < 2 || fields.size() > 6) {
      reject(fmt::format("it has {} fields, not 2 to 6", fields.size()));
    }
    constexpr std::array<std::string_view, 6> kDefaults = {"", "", "-", "-", "0", "1"};
    fields.insert(fields.end(), kDefaults.begin() + fields.size(), kDefaults.end());

    read_pieces(fields[0]);
    if (fields[1] != "w" && fields[1] != "b") {
      reject(fmt::format("the side to move is {}, not w or b", quote(fields[1])));
    }
    position_.side_to_move = fields[1] == "w" ? Color::kWhite : Color::kBlack;
    if (fields[2] != "-") std::ranges::for_each(fields[2], [&](char right) { read_right(right); });
    if (fields[3] != "-") read_en_passant(fields[3]);
    position_.rule50 = static_cast<uint8_t>(read_number(fields[4], "half-move clock", 255));
    // Some tools count moves from 0.
    const int move_number = std::max(1, read_number(fields[5], "move number", kLargestMoveNumber));
    return {.position = position_,
            .ply = static_cast<uint16_t>(2 * (move_number - 1) + index(position_.side_to_move))};
  }

 private:
  [[noreturn]] void reject(std::string_view reason) const {
    fail(ErrorKind::kInvalidArgument, "bad FEN {}: {}", quote(fen_), reason);
  }

  std::vector<std::string_view> split() const {
    constexpr std::string_view kBlanks = " \t\r\n";
    std::vector<std::string_view> fields;
    for (size_t start = fen_.find_first_not_of(kBlanks); start != std::string_view::npos;) {
      const size_t end = fen_.find_first_of(kBlanks, start);
      fields.push_back(fen_.substr(start, end - start));
      start = fen_.find_first_not_of(kBlanks, end);
    }
    return fields;
  }

  void read_pieces(std::string_view text) {
    const auto ranks = std::ranges::count(text, '/') + 1;
    if (ranks != 8) reject(fmt::format("the board has {} ranks, not 8", ranks));
    for (int rank = 7; rank >= 0; --rank) {
      const size_t end = std::min(text.find('/'), text.size());
      read_rank(text.substr(0, end), rank);
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    if (const char* flaw = position_.flaw()) reject(fmt::format("it has {}", flaw));
  }

  void read_rank(std::string_view text, int rank) {
    int file = 0;
    for (const char letter : text) {
      if (letter >= '1' && letter <= '8') {
        file += letter - '0';
        continue;
      }
      const size_t piece = kPieceLetters.find(letter);
      if (piece == std::string_view::npos) {
        reject(fmt::format("{} on rank {} is not a piece", quote({&letter, 1}), rank + 1));
      }
      if (file < 8) {
        position_.put(static_cast<Color>(piece / 6), static_cast<PieceType>(piece % 6),
                      make_square(file, rank));
      }
      ++file;
    }
    if (file != 8) reject(fmt::format("rank {} has {} squares, not 8", rank + 1, file));
  }

  void read_right(char right) {
    const Color color = right >= 'a' ? Color::kBlack : Color::kWhite;
    const int letter = static_cast<unsigned char>(right) - (color == Color::kBlack ? 'a' - 'A' : 0);
    const Bitboard king = position_.kings & position_.of(color) & rank_mask(color, 0);
    const Bitboard queenside = king - 1;
    Bitboard rooks = position_.of(PieceType::kRook) & position_.of(color) & rank_mask(color, 0);
    if (letter == 'K' || letter == 'Q') {
      rooks &= letter == 'Q' ? queenside : ~queenside;
    } else if (letter >= 'A' && letter <= 'H') {
      rooks &= file_mask(letter - 'A');
    } else {
      reject(fmt::format("{} is not a castling right", quote({&right, 1})));
    }
    if (king == 0 || rooks == 0) {
      reject(fmt::format("castling right {} has no king and rook to go with it", right));
    }
    position_.castling_rooks |= bit(letter == 'K' ? highest(rooks) : lowest(rooks));
  }

  void read_en_passant(std::string_view text) {
    if (text.size() != 2 || text[0] < 'a' || text[0] > 'h' || text[1] < '1' || text[1] > '8') {
      reject(fmt::format("the en passant field {} is not a square", quote(text)));
    }
    const Bitboard skipped = bit(make_square(text[0] - 'a', text[1] - '1'));
    if (!position_.could_have_skipped(skipped)) {
      reject(fmt::format("no pawn has just skipped the en passant square {}", text));
    }
    if (position_.can_capture_en_passant(skipped)) position_.en_passant = skipped;
  }

  int read_number(std::string_view text, std::string_view what, int largest) const {
    int value = -1;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || value < 0 || value > largest) {
      reject(fmt::format("the {} is {}, not a number from 0 to {}", what, quote(text), largest));
    }
    return value;
  }

  std::string_view fen_;
  Position position_;
};

void append_pieces(const Position& position, std::string& fen) {
  for (int rank = 7; rank >= 0; --rank) {
    int file = 0;
    for (Bitboard rest = position.occupied() & rank_mask(rank); rest != 0;) {
      const Square square = pop_lowest(rest);
      if (file_of(square) > file) fen += static_cast<char>('0' + file_of(square) - file);
      fen += kPieceLetters[6 * index(position.color_at(square)) + index(position.type_at(square))];
      file = file_of(square) + 1;
    }
    if (file < 8) fen += static_cast<char>('0' + 8 - file);
    if (rank > 0) fen += '/';
  }
}

void append_rights(const Position& position, std::string& fen) {
  if (position.castling_rooks == 0) fen += '-';
  for (const Color color : {Color::kWhite, Color::kBlack}) {
    for (Bitboard rooks = position.castling_rooks & position.of(color); rooks != 0;) {
      const Square rook = highest(rooks);
      rooks ^= bit(rook);
      int letter = 'A' + file_of(rook);
      if (is_orthodox_castling(position.king(color), rook))
        letter = file_of(rook) == 0 ? int{'Q'} : int{'K'};
      fen += static_cast<char>(color == Color::kWhite ? letter : letter - 'A' + 'a');
    }
  }
}

}  // namespace

Entry parse_fen(std::string_view fen) { return FenParser(fen).parse(); }

std::string to_fen(const Position& position, int ply) {
  std::string fen;
  fen.reserve(96);
  append_pieces(position, fen);
  fen += position.side_to_move == Color::kWhite ? " w " : " b ";
  append_rights(position, fen);
  fmt::format_to(std::back_inserter(fen), " {} {} {}",
                 position.en_passant != 0 ? name_of(lowest(position.en_passant)) : "-",
                 position.rule50, ply / 2 + 1);
  return fen;
}

std::string to_uci(Move move) {
  if (move == Move()) return "0000";
  const bool king_steps =
      move.kind() == Move::Kind::kCastling && is_orthodox_castling(move.from(), move.to());
  std::string text =
      name_of(move.from()) + name_of(king_steps ? CastledSquares(move).king : move.to());
  if (move.kind() == Move::Kind::kPromotion) text += kPieceLetters[6 + index(move.promoted())];
  return text;
}

}  // namespace sparsefeed::chess
