#include "formats/records/marlin.h"

#include "formats/catalog.h"
#include "formats/kernels.h"
#include "formats/records/records.h"

namespace sparsefeed::formats::marlin {
namespace {

constexpr chess::Fields kFields = ~chess::Fields{chess::Field::kMove};

struct Reader {
  template <class BitKit>
  static BlockContents read(const Block& block, const ReadOptions& options) {
    return read_records<Stored>(
        format(), block, options,
        [](const Stored& stored, chess::Record& record) { return decode<BitKit>(stored, record); },
        [](const Stored& stored, chess::Record& record, EntrySink& sink) {
          const char* fault = decode<BitKit>(without_spare_bits(stored), record);
          if (fault == nullptr) sink.note_repair(kSpareBits);
          return fault;
        });
  }
};

class MarlinWriter final : public Writer {
 public:
  using Writer::Writer;

  void add(chess::Entry entry) override {
    drop_move(entry);
    const Stored stored = encode(entry, move_number(entry), whites_score(entry));
    put(&stored, sizeof(stored));
  }
};

}  // namespace

Stored without_spare_bits(Stored stored) {
  for (int piece = chess::count(stored.board.occupied); piece < 32; ++piece)
    stored.board.codes[piece / 16] &= ~(uint64_t{15} << (piece % 16 * 4));
  if (stored.en_passant > kNoEnPassant) stored.en_passant = kNoEnPassant;
  return stored;
}

Stored encode(const chess::Entry& entry, uint16_t move_number, int16_t whites_score) {
  const chess::Position& position = entry.position;
  const bool black = position.side_to_move == chess::Color::kBlack;
  Stored stored{.board = NibbleBoard::of(position),
                .black_to_move = black,
                .rule50 = position.rule50,
                .move_number = move_number,
                .score = whites_score,
                .result = static_cast<uint8_t>(turn_result(entry.result, black) + 1)};
  static_assert(std::countr_zero(chess::Bitboard{0}) == kNoEnPassant);
  stored.en_passant = std::countr_zero(position.en_passant) & 127;
  return stored;
}

const Format& format() {
  static const Format format{.name = "marlinformat",
                             .extensions = {".marlin", ".bin", ".data"},
                             .fields = kFields,
                             .read = read_with_kernels<Reader>,
                             .make_writer = make_writer<MarlinWriter>,
                             .needed_to_write = kFields};
  return format;
}

}  // namespace sparsefeed::formats::marlin
