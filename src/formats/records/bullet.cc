// Files of bulletformat records.

#include "formats/catalog.h"
#include "formats/kernels.h"
#include "formats/records/bullet_record.h"
#include "formats/records/records.h"

namespace sparsefeed::formats::bullet {
namespace {

using chess::Field;

constexpr chess::Fields kFields = {Field::kScore, Field::kResult};

template <class BitKit>
const char* decode(const BulletRecord& stored, chess::Record& record) {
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
    return read_records<BulletRecord>(format(), block, options,
                                      [](const BulletRecord& stored, chess::Record& record) {
                                        return decode<BitKit>(stored, record);
                                      });
  }
};

class BulletWriter final : public Writer {
 public:
  using Writer::Writer;

  void add(chess::Entry entry) override {
    const chess::Position& position = entry.position;
    const bool black = position.side_to_move == chess::Color::kBlack;
    drop_move(entry);
    lose(Loss::kPly, !entry.missing.has(Field::kPly));
    lose(Loss::kSideToMove, black);
    lose(Loss::kCastlingRights, position.castling_rooks != 0);
    lose(Loss::kEnPassant, position.en_passant != 0);
    lose(Loss::kRule50, position.rule50 != 0);
    entry.score = movers_score(entry);
    const BulletRecord stored = to_bullet(pack(entry));
    put(&stored, sizeof(stored));
  }
};

}  // namespace

const Format& format() {
  static const Format format{.name = "bulletformat",
                             .extensions = {".bf", ".data", ".bullet", ".bin"},
                             .fields = kFields,
                             .has_only_board = true,
                             .read = read_with_kernels<Reader>,
                             .make_writer = make_writer<BulletWriter>,
                             .needed_to_write = kFields};
  return format;
}

}  // namespace sparsefeed::formats::bullet
