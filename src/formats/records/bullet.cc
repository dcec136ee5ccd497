// bulletformat: 32 bytes, with the board as the side to move sees it.

#include "formats/catalog.h"
#include "formats/kernels.h"
#include "formats/records/nibble_board.h"
#include "formats/records/records.h"

namespace sparsefeed::formats::bullet {
namespace {

using chess::Field;

constexpr chess::Fields kFields = {Field::kScore, Field::kResult};

struct Stored {
  NibbleBoard board;
  int16_t score;
  uint8_t result;  // 0 for a loss
  uint8_t our_king;
  uint8_t their_mirrored_king;
  std::array<uint8_t, 3> spare;
};

static_assert(sizeof(Stored) == 32);

template <class BitKit>
const char* decode(const Stored& stored, chess::Record& record) {
  const auto planes = NibblePlanes::of<BitKit>(stored.board);
  if (const char* flaw = planes.flaw()) return flaw;
  if (planes.castling_rooks() != 0) return "an invalid piece code";
  if (stored.result > 2) return "an invalid result";
  if ((stored.our_king | stored.their_mirrored_king) > 63 ||
      planes.piece_on(stored.our_king) != (planes.kings() & ~planes.black()) ||
      planes.piece_on(stored.their_mirrored_king ^ 56) != (planes.kings() & planes.black())) {
    return "king squares that do not match its board";
  }
  planes.write_board(record);
  record.move = {};
  record.score = stored.score;
  record.ply = record.rule50 = 0;
  record.set_flags(stored.result - 1, false, ~kFields);
  return nullptr;
}

struct Reader {
  template <class BitKit>
  static BlockContents read(const Block& block, const ReadOptions& options) {
    return read_records<Stored>(
        format(), block, options,
        [](const Stored& stored, chess::Record& record) { return decode<BitKit>(stored, record); });
  }
};

chess::Position mirrored(const chess::Position& position) {
  const auto flip = [](chess::Bitboard set) { return __builtin_bswap64(set); };
  return {.colors = {flip(position.colors[1]), flip(position.colors[0])},
          .pawns = flip(position.pawns),
          .diagonal = flip(position.diagonal),
          .straight = flip(position.straight),
          .kings = flip(position.kings)};
}

class BulletWriter final : public Writer {
 public:
  using Writer::Writer;

  void add(chess::Entry entry) override {
    chess::Position& position = entry.position;
    const bool black = position.side_to_move == chess::Color::kBlack;
    drop_move(entry);
    lose(Loss::kPly, !entry.missing.has(Field::kPly));
    lose(Loss::kSideToMove, black);
    lose(Loss::kCastlingRights, position.castling_rooks != 0);
    lose(Loss::kEnPassant, position.en_passant != 0);
    lose(Loss::kRule50, position.rule50 != 0);
    position.castling_rooks = 0;
    if (black) position = mirrored(position);
    const Stored stored{.board = NibbleBoard::of(position),
                        .score = movers_score(entry),
                        .result = static_cast<uint8_t>(entry.result + 1),
                        .our_king = static_cast<uint8_t>(position.king(chess::Color::kWhite)),
                        .their_mirrored_king =
                            static_cast<uint8_t>(index(position.king(chess::Color::kBlack)) ^ 56)};
    put(&stored, sizeof(stored));
  }
};

}  // namespace

const Format& format() {
  static const Format format{.name = "bulletformat",
                             .extensions = {".bf", ".data", ".bullet", ".bin"},
                             .fields = kFields,
                             .read = read_with_kernels<Reader>,
                             .make_writer = make_writer<BulletWriter>,
                             .needed_to_write = kFields};
  return format;
}

}  // namespace sparsefeed::formats::bullet
