#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "chess/position.h"
#include "formats/block.h"

namespace sparsefeed::formats {

struct Format;

// Encodes entries, and counts what the format cannot hold. The output of several writers of one
// format may be joined into one file. Not thread-safe.
class Writer {
 public:
  using Sink = std::function<void(std::span<const uint8_t>)>;

  explicit Writer(Sink sink) : sink_(std::move(sink)) {}
  virtual ~Writer() = default;

  // The entry must have the format's `needed_to_write`.
  virtual void add(chess::Entry entry) = 0;

  // Hands over what is still held, which is lost without this call. Entries may be added after it,
  // and give the bytes that a new writer would.
  virtual void finish() { flush(); }

  // Entries that the format has no way to write.
  uint64_t left_out() const;

  // Those, and the entries that lost something on the way.
  Tally losses() const;

  // Those of `losses` that come of what a format is, and not of the entries, each with the thing
  // that it does not hold. That is null for a change that is to be told with its count.
  static std::vector<std::pair<const char*, const char*>> usual_losses(const Format& format);

 protected:
  enum class Loss : uint8_t {
    kLeftOutChess960Castling,
    kLeftOutWithoutMove,
    kMove,
    kPly,
    kScore,
    kNoScoreMark,
    kSideToMove,
    kCastlingRights,
    kChess960Rights,
    kEnPassant,
    kRule50,
    kCount,
  };

  void lose(Loss loss, bool when = true) { losses_[static_cast<size_t>(loss)] += when ? 1 : 0; }

  // For the formats of Stockfish's tools. False if the entry must be left out.
  bool fit_to_orthodox_chess(chess::Entry& entry);

  // Counts what the entry has and the format does not.
  void drop_move(const chess::Entry& entry) { lose(Loss::kMove, entry.move != chess::Move()); }

  // For the formats that count whole moves.
  uint16_t move_number(const chess::Entry& entry);

  // For the formats that have no mark for "no score".
  int16_t movers_score(const chess::Entry& entry);
  int16_t whites_score(const chess::Entry& entry);

  // Collects bytes, and hands them over in large pieces.
  void put(const void* bytes, size_t count);
  void flush();

  Sink sink_;

 private:
  std::vector<uint8_t> pending_;
  std::array<uint64_t, static_cast<size_t>(Loss::kCount)> losses_{};
};

// For Format::make_writer.
template <class Kind>
std::unique_ptr<Writer> make_writer(Writer::Sink sink) {
  return std::make_unique<Kind>(std::move(sink));
}

}  // namespace sparsefeed::formats
