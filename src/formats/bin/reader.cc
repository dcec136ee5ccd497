#include "formats/bin/reader.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/random.h"

namespace sparsefeed::formats::bin {
namespace {

using chess::Color;
using chess::PieceType;
using chess::Position;
using chess::Square;

constexpr size_t kRecordBytes = 40;
constexpr size_t kPositionBits = 256;

// As it lies in the file.
struct Stored {
  std::array<uint8_t, kPositionBits / 8> position;
  int16_t score;
  uint16_t move;
  uint16_t ply;
  int8_t result;
  uint8_t unused;
};

static_assert(sizeof(Stored) == kRecordBytes);

// Lowest bit first. Zeros follow the end, as far as the longest run of piece codes can reach.
class Bits {
 public:
  explicit Bits(const Stored& stored) { std::ranges::copy(stored.position, bytes_.begin()); }

  int take(int count) {
    uint32_t word = 0;
    std::memcpy(&word, &bytes_[next_ / 8], sizeof(word));
    const uint32_t value = word >> next_ % 8 & ((1U << count) - 1);
    next_ += count;
    return static_cast<int>(value);
  }

  bool overran() const { return next_ > kPositionBits; }

  bool only_zeros_left() {
    while (next_ < kPositionBits) {
      if (take(16) != 0) return false;
    }
    return true;
  }

 private:
  std::array<uint8_t, 64> bytes_{};
  size_t next_ = 0;
};

const char* read_board(Bits& bits, Position& position) {
  position.side_to_move = static_cast<Color>(bits.take(1));
  for (const Color color : {Color::kWhite, Color::kBlack}) {
    position.put(color, PieceType::kKing, static_cast<Square>(bits.take(6)));
  }
  if (chess::count(position.kings) != 2) return "both kings on one square";
  for (int i = 0; i < 64; ++i) {
    const auto square = static_cast<Square>(i ^ 56);  // as in a FEN
    if ((position.kings & bit(square)) || bits.take(1) == 0) continue;
    const int type = bits.take(3);
    if (type > index(PieceType::kQueen)) return "an invalid piece code";
    position.put(static_cast<Color>(bits.take(1)), static_cast<PieceType>(type), square);
  }
  return position.flaw();
}

const char* read_rights(Bits& bits, Position& position) {
  for (const Color color : {Color::kWhite, Color::kBlack}) {
    const chess::Bitboard home = chess::rank_mask(color, 0) & position.of(color);
    for (const chess::Bitboard file : {chess::kFileH, chess::kFileA}) {
      if (bits.take(1) == 0) continue;
      const chess::Bitboard rook = home & file & position.of(PieceType::kRook);
      if (rook == 0 || (home & position.kings) == 0)
        return "a castling right without king and rook at home";
      position.castling_rooks |= rook;
    }
  }
  if (bits.take(1) == 1) {
    const chess::Bitboard skipped = bit(static_cast<Square>(bits.take(6)));
    if (!position.could_have_skipped(skipped)) return "an impossible en passant square";
    if (position.can_capture_en_passant(skipped)) position.en_passant = skipped;
  }
  return nullptr;
}

chess::Move to_move(uint16_t stored) {
  using enum chess::Move::Kind;
  constexpr std::array kKinds = {kOrdinary, kPromotion, kEnPassant, kCastling};
  return {static_cast<Square>(stored >> 6 & 63), static_cast<Square>(stored & 63),
          kKinds[stored >> 14], static_cast<PieceType>(1 + (stored >> 12 & 3))};
}

// Returns what is wrong with the record, or null once `entry` is filled.
const char* read_record(const void* bytes, chess::Entry& entry) {
  Stored stored{};
  std::memcpy(&stored, bytes, sizeof(stored));
  entry = {.move = to_move(stored.move),
           .score = stored.score,
           .ply = stored.ply,
           .result = stored.result};
  Bits bits(stored);
  if (const char* fault = read_board(bits, entry.position)) return fault;
  if (const char* fault = read_rights(bits, entry.position)) return fault;
  const int low_rule50 = bits.take(6);
  bits.take(16);  // the move number, which some writers get wrong
  entry.position.rule50 = static_cast<uint8_t>(low_rule50 | bits.take(1) << 6);
  if (bits.overran() || !bits.only_zeros_left())
    return "a position that does not end where it should";
  return stored.result < -1 || stored.result > 1 ? "an invalid result" : nullptr;
}

BlockContents read_block(const Block& block, const ReadOptions& options) {
  const File& file = *block.file;
  const auto first_from = [](uint64_t offset) {
    return (offset + kRecordBytes - 1) / kRecordBytes * kRecordBytes;
  };
  const uint64_t begin = std::min(first_from(block.index * kBlockBytes), file.size());
  const uint64_t end = std::min(first_from((block.index + 1) * kBlockBytes), file.size());
  std::vector<uint8_t> bytes(end - begin);
  file.read(begin, bytes);

  BlockContents contents{.bytes = bytes.size()};
  filter::Sifter sifter(options.sieve, make_key(block.key, 0), options.allowance,
                        options.expected_per_block);
  const chess::Packer pack =
      options.level == CpuLevel::kPortable ? chess::pack : chess::fastest_packer();
  for (uint64_t offset = begin; offset < end; offset += kRecordBytes) {
    chess::Entry entry;
    const char* fault = end - offset < kRecordBytes
                            ? "fewer than 40 bytes (an incomplete download?)"
                            : read_record(&bytes[offset - begin], entry);
    if (fault == nullptr) {
      sifter.offer(entry, pack);
    } else {
      contents.damage.push_back(
          {file.name(), offset, fmt::format("the record at byte {} has {}", offset, fault)});
    }
  }
  contents.harvest = std::move(sifter).finish();
  shorten(contents.damage);
  return contents;
}

class Reader final : public Format {
 public:
  std::vector<BlockContents> read(std::span<const Block> blocks,
                                  const ReadOptions& options) const override {
    std::vector<BlockContents> contents;
    contents.reserve(blocks.size());
    for (const Block& block : blocks) contents.push_back(read_block(block, options));
    return contents;
  }
};

}  // namespace

const Format& reader() {
  static const Reader instance;
  return instance;
}

const char* first_record_flaw(std::string_view head) {
  chess::Entry entry;
  return head.size() < kRecordBytes ? "fewer than 40 bytes" : read_record(head.data(), entry);
}

}  // namespace sparsefeed::formats::bin
