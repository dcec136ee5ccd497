#include "formats/binpack/stem.h"

#include <algorithm>
#include <array>

#include "base/cpu.h"
#include "chess/bit_kits.h"

namespace sparsefeed::formats::binpack {
namespace {

using chess::Bitboard;
using chess::Color;
using chess::Position;
using chess::Square;

// Codes 0 to 11 are 2 * type + colour.
enum Code : uint8_t {
  kCapturablePawn = 12,
  kWhiteCastlingRook = 13,
  kBlackCastlingRook = 14,
  kBlackKingToMove = 15,
};

constexpr size_t kCodesAt = 8;
constexpr size_t kMoveAt = 24;
constexpr size_t kScoreAt = 26;
constexpr size_t kResultAndPlyAt = 28;
constexpr size_t kRule50At = 30;
constexpr size_t kCountAt = 32;
constexpr int kPlyBits = 14;

uint16_t load16(std::span<const uint8_t> bytes, size_t at) {
  return static_cast<uint16_t>(bytes[at] << 8 | bytes[at + 1]);
}

void store16(std::span<uint8_t> bytes, size_t at, int value) {
  bytes[at] = static_cast<uint8_t>(value >> 8);
  bytes[at + 1] = static_cast<uint8_t>(value);
}

bool are_in_their_corners(const Position& position) {
  const Bitboard at_home = (position.of(Color::kWhite) & chess::rank_mask(0)) |
                           (position.of(Color::kBlack) & chess::rank_mask(7));
  return (position.castling_rooks & ~(at_home & (chess::kFileA | chess::kFileH))) == 0;
}

template <class BitKit>
const char* read_position(std::span<const uint8_t> bytes, Position& position, Rights rights) {
  const Bitboard occupied = load_big_endian(bytes.data());
  if (chess::count(occupied) > 32) return "more than 32 pieces";
  chess::Nibbles codes;
  std::memcpy(codes.data(), &bytes[kCodesAt], sizeof(codes));
  const chess::Boards with_bit = BitKit::deposit(BitKit::split(codes), occupied);
  // Of either colour, for the codes that have one.
  const auto with_pair = [&](int code) {
    const auto has = [&](int place) {
      return code >> place & 1 ? with_bit[place] : ~with_bit[place];
    };
    return occupied & has(1) & has(2) & has(3);
  };
  const auto with_code = [&](Code code) {
    return with_pair(code) & (code % 2 == 1 ? with_bit[0] : ~with_bit[0]);
  };
  const auto of_type = [&](chess::PieceType type) { return with_pair(2 * index(type)); };

  const Color mover = with_code(kBlackKingToMove) != 0 ? Color::kBlack : Color::kWhite;
  const Bitboard capturable = with_code(kCapturablePawn);
  const Bitboard castling_rooks = with_code(kWhiteCastlingRook) | with_code(kBlackCastlingRook);
  const Bitboard black = (with_bit[0] ^ castling_rooks) | (mover == Color::kWhite ? capturable : 0);
  const Bitboard queens = of_type(chess::PieceType::kQueen);
  position = {.colors = {occupied & ~black, black},
              .pawns = of_type(chess::PieceType::kPawn) | capturable,
              .diagonal = of_type(chess::PieceType::kBishop) | queens,
              .straight = of_type(chess::PieceType::kRook) | queens | castling_rooks,
              .kings = of_type(chess::PieceType::kKing) | with_code(kBlackKingToMove),
              .castling_rooks = castling_rooks,
              .en_passant = chess::forward(mover, capturable),
              .side_to_move = mover,
              .rule50 = bytes[kRule50At + 1]};

  if (const char* flaw = position.flaw()) return flaw;
  if (position.unorthodox_rooks() != 0 &&
      (rights == Rights::kOrthodox || !are_in_their_corners(position))) {
    return "a castling right without king and rook at home";
  }
  if (capturable != 0 &&
      !(chess::is_single(capturable) && position.could_have_skipped(position.en_passant))) {
    return "an impossible en passant pawn";
  }
  return nullptr;
}

#ifdef __x86_64__
[[gnu::target(SPARSEFEED_AVX2), gnu::flatten]] const char* read_position_with_pdep(
    std::span<const uint8_t> bytes, Position& position, Rights rights) {
  return read_position<chess::Bmi2Kit>(bytes, position, rights);
}
#endif

int code_at(const Position& position, Square square) {
  const Color color = position.color_at(square);
  if (chess::forward(position.side_to_move, bit(square)) & position.en_passant)
    return kCapturablePawn;
  if (position.castling_rooks & bit(square)) return kWhiteCastlingRook + index(color);
  if (position.side_to_move == Color::kBlack && square == position.king(Color::kBlack)) {
    return kBlackKingToMove;
  }
  return 2 * index(position.type_at(square)) + index(color);
}

}  // namespace

const char* read_stem(std::span<const uint8_t, kStemBytes> bytes, chess::Entry& entry,
                      uint16_t& continuations, [[maybe_unused]] bool use_pdep, Rights rights) {
  auto* read = read_position<chess::PortableKit>;
#ifdef __x86_64__
  if (use_pdep) read = read_position_with_pdep;
#endif
  if (const char* fault = read(bytes, entry.position, rights)) return fault;
  const uint16_t result_and_ply = load16(bytes, kResultAndPlyAt);
  if (result_and_ply >> kPlyBits == 3) return "an invalid result";
  entry.move = chess::Move::from_bits(load16(bytes, kMoveAt));
  entry.score = unfold(load16(bytes, kScoreAt));
  entry.ply = result_and_ply & ((1 << kPlyBits) - 1);
  entry.result = static_cast<int8_t>(unfold(result_and_ply >> kPlyBits));
  entry.missing = {};
  continuations = load16(bytes, kCountAt);
  return nullptr;
}

void write_stem(const Stem& stem, std::span<uint8_t, kStemBytes> bytes) {
  const Position& position = stem.entry.position;
  std::ranges::fill(bytes, 0);
  const uint64_t occupancy = __builtin_bswap64(position.occupied());
  std::memcpy(bytes.data(), &occupancy, sizeof(occupancy));
  size_t piece = 0;
  for (Bitboard rest = position.occupied(); rest != 0; ++piece) {
    const int code = code_at(position, chess::pop_lowest(rest));
    bytes[kCodesAt + piece / 2] |= static_cast<uint8_t>(code << (piece % 2 * 4));
  }
  store16(bytes, kMoveAt, stem.entry.move.bits());
  store16(bytes, kScoreAt, fold(stem.entry.score));
  store16(bytes, kResultAndPlyAt, fold(stem.entry.result) << kPlyBits | stem.entry.ply);
  store16(bytes, kRule50At, position.rule50);
  store16(bytes, kCountAt, stem.continuations);
}

}  // namespace sparsefeed::formats::binpack
