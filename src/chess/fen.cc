#include "chess/fen.h"

#include <algorithm>

#include "base/error.h"
#include "chess/words.h"

namespace sparsefeed::chess {
namespace {

constexpr size_t kLongestFen = 256;

[[noreturn]] void reject_fen(std::string_view fen, std::string_view reason) {
  fail(ErrorKind::kInvalidArgument, "bad FEN {}: {}", quote(fen), reason);
}

// What a letter of the board field does. Boards 0 to 11 are the pieces'.
struct Letter {
  static constexpr uint8_t kEmpty = 12;
  static constexpr uint8_t kSlash = 13;
  static constexpr uint8_t kInvalid = 14;

  // A slash adds this to the count of squares, so that one sum counts both.
  static constexpr uint32_t kRankEnd = 1 << 24;

  uint32_t board;
  uint32_t squares;
};

constexpr auto kLetters = [] {
  std::array<Letter, 256> table{};
  // With member initializers in its place, a GCC 12 sanitizer build left entries at zero.
  table.fill({Letter::kInvalid, 0});
  for (uint8_t piece = 0; piece < 12; ++piece) table[kPieceLetters[piece]] = {piece, 1};
  for (uint8_t run = 1; run <= 8; ++run) table['0' + run] = {Letter::kEmpty, run};
  table['/'] = {Letter::kSlash, Letter::kRankEnd};
  return table;
}();

// Without a branch per letter. It only says whether the text is right, and not what is wrong.
[[gnu::always_inline]] inline bool scan_pieces(std::string_view text, Position& position) {
  std::array<Bitboard, Letter::kInvalid + 1> boards{};
  size_t square = 0;
#pragma GCC unroll 4
  for (const char letter : text) {
    const auto [board, squares] = kLetters[static_cast<uint8_t>(letter)];
    boards[board] |= Bitboard{1} << square % 64;
    square += squares;
  }
  if (text.size() > kLongestFen || square != 64 + 7 * Letter::kRankEnd ||
      boards[Letter::kSlash] != kFileA - 1 || boards[Letter::kInvalid] != 0) {
    return false;
  }
  using enum PieceType;
  // The text starts at the eighth rank.
  const auto of = [&](PieceType type) {
    return __builtin_bswap64(boards[index(type)] | boards[6 + index(type)]);
  };
  for (int piece = 0; piece < 12; ++piece) position.colors[piece / 6] |= boards[piece];
  for (Bitboard& color : position.colors) color = __builtin_bswap64(color);
  position.pawns = of(kPawn);
  position.diagonal = of(kBishop) | of(kQueen);
  position.straight = of(kRook) | of(kQueen);
  position.kings = of(kKing);
  return true;
}

class FenParser {
 public:
  FenParser(std::span<const std::string_view> fields, Entry& entry, FenRepairs* repairs)
      : fields_(fields), entry_(entry), position_(entry.position), repairs_(repairs) {}

  void parse() {
    if (!scan_pieces(fields_[0], position_)) read_odd_pieces(fields_[0]);
    if (const char* flaw = position_.flaw()) reject(fmt::format("it has {}", flaw));
    if (fields_[1] != "w" && fields_[1] != "b" &&
        !((fields_[1] == "W" || fields_[1] == "B") && repair(&FenRepairs::punctuation))) {
      reject(fmt::format("the side to move is {}, not w or b", quote(fields_[1])));
    }
    position_.side_to_move = (fields_[1][0] | 32) == 'w' ? Color::kWhite : Color::kBlack;
    if (fields_.size() > 2 && fields_[2] != "-") {
      for (const char right : fields_[2]) read_right(right);
      // Beside a stale right, one that only Chess960 could have is stale too.
      if (repairs_ != nullptr && repairs_->castling &&
          fields_[2].find_first_not_of("KQkq") == std::string_view::npos) {
        position_.castling_rooks ^= position_.unorthodox_rooks();
      }
    }
    if (fields_.size() > 3 && fields_[3] != "-") read_en_passant(fields_[3]);
    if (fields_.size() > 4) {
      position_.rule50 = static_cast<uint8_t>(read_number(fields_[4], "half-move clock", 255));
    }
    if (fields_.size() > 5) {
      entry_.ply = ply_at(read_number(fields_[5], "move number", kLargestMoveNumber),
                          position_.side_to_move);
    } else {
      entry_.missing = {Field::kPly};
    }
  }

 private:
  [[noreturn]] void reject(std::string_view reason) const {
    reject_fen({fields_.front().begin(), fields_.back().end()}, reason);
  }

  // Whether such a flaw may pass.
  bool repair(bool FenRepairs::* flaw) {
    if (repairs_ != nullptr) repairs_->*flaw = true;
    return repairs_ != nullptr;
  }

  [[gnu::noinline]] void read_odd_pieces(std::string_view text) {
    if (!text.ends_with('/') || !scan_pieces(text.substr(0, text.size() - 1), position_) ||
        !repair(&FenRepairs::punctuation)) {
      reject_pieces(text);
    }
  }

  [[noreturn]] void reject_pieces(std::string_view text) const {
    const auto ranks = std::ranges::count(text, '/') + 1;
    if (ranks != 8) reject(fmt::format("the board has {} ranks, not 8", ranks));
    for (int rank = 8;; --rank) {
      size_t squares = 0;
      for (const char letter : take_while(text, [](char next) { return next != '/'; })) {
        const Letter meaning = kLetters[static_cast<uint8_t>(letter)];
        if (meaning.board == Letter::kInvalid) {
          reject(fmt::format("{} on rank {} is not a piece", quote({&letter, 1}), rank));
        }
        squares += meaning.squares;
      }
      if (squares != 8) reject(fmt::format("rank {} has {} squares, not 8", rank, squares));
      take_prefix(text, "/");
    }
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
      if (repair(&FenRepairs::castling)) return;
      reject(fmt::format("castling right {} has no king and rook to go with it", right));
    }
    position_.castling_rooks |= bit(letter == 'K' ? highest(rooks) : lowest(rooks));
  }

  void read_en_passant(std::string_view text) {
    const int file = text.size() == 2 && is_letter(text[0]) ? (text[0] | 32) - 'a' : 8;
    if (file > 7 || (text[0] < 'a' && !repair(&FenRepairs::punctuation)) || text[1] < '1' ||
        text[1] > '8') {
      reject(fmt::format("the en passant field {} is not a square", quote(text)));
    }
    const Bitboard skipped = bit(make_square(file, text[1] - '1'));
    if (!position_.could_have_skipped(skipped)) {
      if (repair(&FenRepairs::en_passant)) return;
      reject(fmt::format("no pawn has just skipped the en passant square {}", text));
    }
    if (position_.can_capture_en_passant(skipped)) position_.en_passant = skipped;
  }

  int read_number(std::string_view text, std::string_view what, int largest) const {
    const int value = to_integer(text).value_or(-1);
    if (value < 0 || value > largest) {
      reject(fmt::format("the {} is {}, not a number from 0 to {}", what, quote(text), largest));
    }
    return value;
  }

  std::span<const std::string_view> fields_;
  Entry& entry_;
  Position& position_;
  FenRepairs* repairs_;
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

void append_rights(const Position& position, bool by_file, std::string& fen) {
  if (position.castling_rooks == 0) fen += '-';
  for (const Color color : {Color::kWhite, Color::kBlack}) {
    for (Bitboard rooks = position.castling_rooks & position.of(color); rooks != 0;) {
      const Square rook = highest(rooks);
      rooks ^= bit(rook);
      const int side = file_of(rook) == 0 ? int{'Q'} : int{'K'};
      const int letter = by_file ? 'A' + file_of(rook) : side;
      fen += static_cast<char>(color == Color::kWhite ? letter : letter - 'A' + 'a');
    }
  }
}

}  // namespace

Entry parse_fen(std::string_view fen, FenRepairs* repairs) {
  if (repairs != nullptr && fen.ends_with(';')) {
    repairs->punctuation = true;
    fen.remove_suffix(1);
  }
  if (fen.size() > kLongestFen) {
    reject_fen(fen, fmt::format("it is longer than {} bytes", kLongestFen));
  }
  std::array<std::string_view, 6> fields;
  size_t count = 0;
  std::string_view rest = fen;
  for (std::string_view word; !(word = take_word(rest)).empty(); ++count) {
    if (count < fields.size()) fields[count] = word;
  }
  if (count < 2 || count > fields.size()) {
    reject_fen(fen, fmt::format("it has {} fields, not 2 to 6", count));
  }
  return parse_fen_fields(std::span(fields).first(count), repairs);
}

Entry parse_fen_fields(std::span<const std::string_view> fields, FenRepairs* repairs) {
  Entry entry;
  FenParser(fields, entry, repairs).parse();
  return entry;
}

std::string name_of(Square square) {
  return {static_cast<char>('a' + file_of(square)), static_cast<char>('1' + rank_of(square))};
}

void append_position(const Position& position, std::string& text, bool chess960) {
  append_pieces(position, text);
  text += position.side_to_move == Color::kWhite ? " w " : " b ";
  append_rights(position, chess960 || position.unorthodox_rooks() != 0, text);
  text += ' ';
  text += position.en_passant != 0 ? name_of(lowest(position.en_passant)) : "-";
}

std::string to_fen(const Position& position, int ply, bool chess960) {
  std::string fen;
  fen.reserve(96);
  append_position(position, fen, chess960);
  fmt::format_to(std::back_inserter(fen), " {} {}", position.rule50, ply / 2 + 1);
  return fen;
}

std::string to_uci(Move move, bool chess960) {
  if (move == Move()) return "0000";
  std::string text = name_of(move.from()) + name_of(chess960 ? move.to() : uci_target(move));
  if (move.kind() == Move::Kind::kPromotion) text += kPieceLetters[6 + index(move.promoted())];
  return text;
}

}  // namespace sparsefeed::chess
