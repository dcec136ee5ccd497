// The 40-byte records of nodchip's first NNUE tools.

#include <algorithm>

#include "formats/catalog.h"
#include "formats/kernels.h"
#include "formats/records/records.h"

namespace sparsefeed::formats::bin {
namespace {

using chess::Bitboard;
using chess::Color;
using chess::Move;
using chess::PieceType;
using chess::Position;
using chess::Square;

constexpr size_t kPositionBits = 256;
constexpr int kLargestRule50 = 127;
constexpr std::array kKinds = {Move::Kind::kOrdinary, Move::Kind::kPromotion,
                               Move::Kind::kEnPassant, Move::Kind::kCastling};

struct Stored {
  std::array<uint8_t, kPositionBits / 8> position;
  int16_t score;
  uint16_t move;
  uint16_t ply;
  int8_t result;
  uint8_t unused;
};

static_assert(sizeof(Stored) == 40);

// Lowest bit first. Zeros follow the end, as far as the longest run of piece codes can reach.
class Bits {
 public:
  Bits() = default;
  explicit Bits(const Stored& stored) { std::ranges::copy(stored.position, bytes_.begin()); }

  // At least 57 bits.
  uint64_t peek() const {
    uint64_t word = 0;
    std::memcpy(&word, &bytes_[next_ / 8], sizeof(word));
    return word >> next_ % 8;
  }

  void skip(int count) { next_ += count; }

  int take(int count) {
    const auto value = static_cast<int>(peek() & ((1U << count) - 1));
    skip(count);
    return value;
  }

  void put(int value, int count) {
    const uint32_t word = bytes_[next_ / 8] | static_cast<uint32_t>(value) << next_ % 8;
    std::memcpy(&bytes_[next_ / 8], &word, sizeof(word));
    skip(count);
  }

  bool ends_here() const {
    std::array<uint64_t, 4> words;
    std::memcpy(words.data(), bytes_.data(), sizeof(words));
    uint64_t rest = next_ > kPositionBits ? 1 : 0;
    for (size_t i = 0; i < words.size(); ++i) {
      const size_t taken = next_ - std::min(next_, 64 * i);
      rest |= (words[i] >> taken % 64) & chess::all_if(taken < 64 ? 1 : 0);
    }
    return rest == 0;
  }

  void copy_to(Stored& stored) const {
    std::copy_n(bytes_.begin(), stored.position.size(), stored.position.begin());
  }

 private:
  std::array<uint8_t, 64> bytes_{};
  size_t next_ = 0;
};

// Bit i stands for the i-th square without a king.
struct Boards {
  std::array<Bitboard, 8> by_type{};
  Bitboard black = 0;
};

// An empty square is a 0, and a piece a 1 and its code. So each step skips to the next piece.
void read_squares(Bits& bits, Boards& boards) {
  constexpr int kSquares = 62;
  constexpr int kCodeBits = 5;
  constexpr int kUsableBits = 57 - kCodeBits;
  Bitboard black = 0;
  int square = 0;
  while (true) {
    // The top bit ends any run of zeros.
    uint64_t word = bits.peek() | uint64_t{1} << 63;
    int used = 0;
    for (int empty = std::countr_zero(word);
         used + empty <= kUsableBits && square + empty < kSquares; empty = std::countr_zero(word)) {
      const uint64_t code = word >> empty;
      word >>= empty + kCodeBits;
      used += empty + kCodeBits;
      square += empty;
      boards.by_type[code >> 1 & 7] |= Bitboard{1} << square;
      black |= (code >> 4 & 1) << square++;
    }
    const int empty = std::min({std::countr_zero(word), 57 - used, kSquares - square});
    square += empty;
    bits.skip(used + empty);
    if (square == kSquares) break;
  }
  boards.black = black;
}

const char* read_board(Bits& bits, Position& position) {
  position.side_to_move = static_cast<Color>(bits.take(1));
  const int white_king = bits.take(6);
  const int black_king = bits.take(6);
  if (white_king == black_king) return "both kings on one square";
  Boards boards;
  read_squares(bits, boards);
  const auto [pawns, knights, bishops, rooks, queens, five, six, seven] = boards.by_type;
  if (five | six | seven) return "an invalid piece code";
  // The squares come as in a FEN, from the eighth rank down.
  const auto on_board = [&](Bitboard set) {
    for (const int king :
         {std::min(white_king ^ 56, black_king ^ 56), std::max(white_king ^ 56, black_king ^ 56)}) {
      set += set & (~Bitboard{0} << king);  // which opens a gap there
    }
    return __builtin_bswap64(set);
  };
  position.colors = {on_board((pawns | knights | bishops | rooks | queens) & ~boards.black),
                     on_board(boards.black)};
  position.pawns = on_board(pawns);
  position.diagonal = on_board(bishops | queens);
  position.straight = on_board(rooks | queens);
  position.put(Color::kWhite, PieceType::kKing, static_cast<Square>(white_king));
  position.put(Color::kBlack, PieceType::kKing, static_cast<Square>(black_king));
  return position.flaw();
}

// The rooks' squares, in the order of the bits for K, Q, k and q.
constexpr std::array<Square, 4> kCorners = {Square{7}, Square{0}, Square{63}, Square{56}};

const char* read_rights(Bits& bits, Position& position) {
  for (const Square corner : kCorners) position.castling_rooks |= bits.take(1) * bit(corner);
  Bitboard possible = 0;
  for (const Color color : {Color::kWhite, Color::kBlack}) {
    const Bitboard home = chess::rank_mask(color, 0) & position.of(color);
    possible |= home & position.kings ? home & position.of(PieceType::kRook) : 0;
  }
  if (position.castling_rooks & ~possible) return "a castling right without king and rook at home";
  if (bits.take(1) == 1) {
    position.en_passant = bit(static_cast<Square>(bits.take(6)));
    if (!position.could_have_skipped(position.en_passant)) return "an impossible en passant square";
    position.drop_idle_en_passant();
  }
  return nullptr;
}

// Returns what is wrong with the record, or null once `entry` is filled.
const char* decode(const Stored& stored, chess::Entry& entry) {
  entry = {
      .move = {static_cast<Square>(stored.move >> 6 & 63), static_cast<Square>(stored.move & 63),
               kKinds[stored.move >> 14], static_cast<PieceType>(1 + (stored.move >> 12 & 3))},
      .score = stored.score,
      .ply = stored.ply,
      .result = stored.result};
  Bits bits(stored);
  if (const char* fault = read_board(bits, entry.position)) return fault;
  if (const char* fault = read_rights(bits, entry.position)) return fault;
  const int low_rule50 = bits.take(6);
  bits.skip(16);  // the move number, which some writers get wrong
  entry.position.rule50 = static_cast<uint8_t>(low_rule50 | bits.take(1) << 6);
  if (!bits.ends_here()) return "a position that does not end where it should";
  return stored.result < -1 || stored.result > 1 ? "an invalid result" : nullptr;
}

struct Reader {
  template <class BitKit>
  static BlockContents read(const Block& block, const ReadOptions& options) {
    return read_records<Stored>(format(), block, options,
                                [](const Stored& stored, chess::Record& record) {
                                  chess::Entry entry;
                                  const char* fault = decode(stored, entry);
                                  if (fault == nullptr) chess::pack_with<BitKit>(entry, record);
                                  return fault;
                                });
  }
};

Bits encode(const Position& position, int move_number) {
  Bits bits;
  bits.put(index(position.side_to_move), 1);
  for (const Color color : {Color::kWhite, Color::kBlack}) bits.put(index(position.king(color)), 6);
  for (int i = 0; i < 64; ++i) {
    const auto square = static_cast<Square>(i ^ 56);
    if ((position.occupied() & bit(square)) == 0) {
      bits.skip(1);
    } else if ((position.kings & bit(square)) == 0) {
      bits.put(1 | index(position.type_at(square)) << 1 | index(position.color_at(square)) << 4, 5);
    }
  }
  for (const Square corner : kCorners) bits.put(position.castling_rooks & bit(corner) ? 1 : 0, 1);
  bits.put(position.en_passant != 0 ? 1 : 0, 1);
  if (position.en_passant != 0) bits.put(index(chess::lowest(position.en_passant)), 6);
  const int rule50 = std::min<int>(position.rule50, kLargestRule50);
  bits.put(rule50 & 63, 6);
  bits.put(move_number, 16);
  bits.put(rule50 >> 6, 1);
  return bits;
}

class BinWriter final : public Writer {
 public:
  using Writer::Writer;

  void add(chess::Entry entry) override {
    if (!fit_to_orthodox_chess(entry)) return;
    lose(Loss::kRule50, entry.position.rule50 > kLargestRule50);
    const Move move = entry.move;
    const auto kind = std::ranges::find(kKinds, move.kind()) - kKinds.begin();
    Stored stored{.score = entry.score,
                  .move = static_cast<uint16_t>(kind << 14 | (index(move.promoted()) - 1) << 12 |
                                                index(move.from()) << 6 | index(move.to())),
                  .ply = entry.ply,
                  .result = entry.result};
    encode(entry.position, entry.ply / 2 + 1).copy_to(stored);
    put(&stored, sizeof(stored));
  }
};

}  // namespace

const Format& format() {
  static const Format format{.name = "bin",
                             .extensions = {".bin"},
                             .pawn = kStockfishPawn,
                             .has_mark = true,
                             .read = read_with_kernels<Reader>,
                             .make_writer = make_writer<BinWriter>,
                             .needed_to_write = chess::Fields::all()};
  return format;
}

}  // namespace sparsefeed::formats::bin
