#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "formats/binpack/layout.h"
#include "formats/binpack/stem.h"

namespace sparsefeed::formats::binpack {

// Why a chunk cannot be decoded.
struct Fault {
  size_t chain_offset = 0;  // in the payload
  std::string_view cause;   // completes "the chain has ..."

  bool operator==(const Fault&) const = default;
};

// Reads one chunk, entry by entry: the reference for the vector kernels, which also hand it every
// entry that is out of the ordinary. It is inline so that each compiles it with its own
// instructions.
class ChunkDecoder {
 public:
  // The place between two entries of a chain.
  struct Chain {
    chess::Position position;  // of the next entry
    int16_t score = 0;         // of the previous entry
    int8_t result = 0;         // of the next entry
    uint32_t ply = 0;          // of the next entry
    uint32_t remaining = 0;
    uint64_t bit = 0;  // in the payload
  };

  // kPaddingBytes must be readable after the payload.
  explicit ChunkDecoder(std::span<const uint8_t> payload, Rights rights = Rights::kOrthodox)
      : payload_(payload), rights_(rights) {}

  // False at the end and at a fault.
  bool next(chess::Entry& entry, bool use_pdep = false) {
    if (!(chain_.remaining > 0 ? read_continuation(entry) : open_chain(entry, use_pdep)))
      return false;
    if (chain_.remaining == 0) return true;
    if (!can_continue_after(entry.position, entry.move)) {
      return stop("a move that takes a king or castles onto a piece");
    }
    chain_.position.play(entry.move);
    chain_.score = entry.score;
    chain_.result = static_cast<int8_t>(-entry.result);
    ++chain_.ply;
    return true;
  }

  const std::optional<Fault>& fault() const { return fault_; }
  std::span<const uint8_t> payload() const { return payload_; }
  Chain& chain() { return chain_; }

 private:
  bool open_chain(chess::Entry& entry, bool use_pdep) {
    chain_offset_ = (chain_.bit + 7) / 8;
    if (chain_offset_ == payload_.size()) return false;
    if (payload_.size() - chain_offset_ < kStemBytes) return stop("no room for its first entry");
    uint16_t continuations = 0;
    if (const char* cause = read_stem(payload_.subspan(chain_offset_).first<kStemBytes>(), entry,
                                      continuations, use_pdep, rights_)) {
      return stop(cause);
    }
    if (continuations > 0 && find_option(entry.position, entry.move) < 0) {
      return stop("a first move that does not fit the board");
    }
    chain_ = {.position = entry.position,
              .ply = entry.ply,
              .remaining = continuations,
              .bit = 8 * (chain_offset_ + kStemBytes)};
    return true;
  }

  bool read_continuation(chess::Entry& entry) {
    // One load serves the longest entry.
    uint64_t bits = load_big_endian(payload_.data() + chain_.bit / 8) << chain_.bit % 8;
    const auto take = [&](int count) {
      const auto value = static_cast<int>(bits >> 1 >> (63 - count));
      bits <<= count;
      chain_.bit += count;
      return value;
    };
    // What the padding holds must not decide which fault is reported.
    const auto overran = [&] { return chain_.bit > 8 * payload_.size(); };
    const auto reject = [&](const char* cause) {
      return stop(overran() ? "more entries than the chunk has bytes for" : cause);
    };

    const chess::Position& position = chain_.position;
    const int pieces = chess::count(position.us());
    const int piece = take(width(pieces));
    if (piece >= pieces) return reject("a move by a piece that is not there");
    const MoveOptions options(position, chess::nth_square(position.us(), piece));
    const int option = take(width(options.size()));
    if (option >= options.size()) return reject("a move that its piece cannot make");

    int folded = 0;
    for (int shift = 0, group = 16; group & 16; shift += 4) {
      if (shift == 16) return reject("a score of more than 16 bits");
      group = take(5);
      folded |= (group & 15) << shift;
    }
    if (overran()) return reject(nullptr);

    entry = {.position = position,
             .move = options[option],
             .score = static_cast<int16_t>(unfold(static_cast<uint16_t>(folded)) - chain_.score),
             .ply = static_cast<uint16_t>(std::min<uint32_t>(chain_.ply, UINT16_MAX)),
             .result = chain_.result};
    --chain_.remaining;
    return true;
  }

  bool stop(const char* cause) {
    fault_ = {chain_offset_, cause};
    return false;
  }

  std::span<const uint8_t> payload_;
  Rights rights_;
  Chain chain_;
  size_t chain_offset_ = 0;
  std::optional<Fault> fault_;
};

}  // namespace sparsefeed::formats::binpack
