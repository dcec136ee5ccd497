#include "formats/records/bullet_record.h"

#include <cstring>

namespace sparsefeed::formats {
namespace {

using chess::Bitboard;
using Records = std::span<const chess::Record* const>;

template <class BitKit>
BulletRecord convert(const chess::Record& record) {
  const chess::Position position = chess::unpack_with<BitKit>(record).position;
  // A mask, because a branch on the side to move would be mispredicted half of the time.
  const Bitboard is_black = -Bitboard{record.black_to_move};
  const auto view = [is_black](Bitboard set) {
    return set ^ ((set ^ __builtin_bswap64(set)) & is_black);
  };
  const Bitboard occupied = view(record.occupied);
  const Bitboard theirs = view(position.colors[1] ^ (record.occupied & is_black));
  const Bitboard kings = view(position.kings);
  const Bitboard rooks = position.straight & ~position.diagonal;
  const Bitboard queens = position.straight & position.diagonal;
  // Pawn 0, knight 1, bishop 2, rook 3, queen 4, king 5.
  const chess::Boards bits = {view(position.knights() | rooks) | kings,
                              view(position.diagonal ^ position.straight), view(queens) | kings,
                              theirs};
  return {.board = {occupied, BitKit::join(BitKit::extract(bits, occupied))},
          .score = record.score,
          .result = static_cast<uint8_t>(record.result + 1),
          .our_king = static_cast<uint8_t>(chess::lowest(kings & ~theirs)),
          .their_mirrored_king = static_cast<uint8_t>(index(chess::lowest(kings & theirs)) ^ 56)};
}

template <class BitKit>
void convert_all(Records records, uint8_t* next) {
  constexpr size_t kAhead = 24;  // shuffled records miss the cache
  for (size_t i = 0; i < records.size(); ++i, next += sizeof(BulletRecord)) {
    if (i + kAhead < records.size()) __builtin_prefetch(records[i + kAhead]);
    const BulletRecord converted = convert<BitKit>(*records[i]);
    std::memcpy(next, &converted, sizeof(converted));
  }
}

#ifdef __x86_64__
[[gnu::target(SPARSEFEED_AVX2), gnu::flatten]] void convert_with_pext(Records records,
                                                                      uint8_t* next) {
  convert_all<chess::Bmi2Kit>(records, next);
}
#endif

}  // namespace

BulletRecord to_bullet(const chess::Record& record) { return convert<chess::PortableKit>(record); }

void to_bullet(Records records, std::span<uint8_t> bytes, [[maybe_unused]] CpuLevel level) {
#ifdef __x86_64__
  if (level != CpuLevel::kPortable && has_fast_pext()) {
    convert_with_pext(records, bytes.data());
    return;
  }
#endif
  convert_all<chess::PortableKit>(records, bytes.data());
}

}  // namespace sparsefeed::formats
