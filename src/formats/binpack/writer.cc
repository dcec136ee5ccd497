#include "formats/binpack/writer.h"

#include <algorithm>

namespace sparsefeed::formats::binpack {

Writer::Writer(Sink sink, size_t chunk_bytes)
    : formats::Writer(std::move(sink)), chunk_bytes_(chunk_bytes), chunk_(kHeaderBytes) {}

void Writer::add(chess::Entry entry) {
  if (!fit_to_orthodox_chess(entry)) return;
  if (const auto reached = continuation(entry)) {
    lose(Loss::kRule50, reached->rule50 != entry.position.rule50);
    entry.position = *reached;
    add_continuation(entry);
  } else {
    lose(Loss::kPly, entry.ply > kLargestStemPly);
    entry.ply = std::min(entry.ply, kLargestStemPly);
    open_chain(entry);
  }
  previous_ = entry;
}

void Writer::finish() {
  close_chain();
  const auto length = static_cast<uint32_t>(chunk_.size() - kHeaderBytes);
  if (length == 0) return;
  std::ranges::copy(kMagic, chunk_.begin());
  std::memcpy(&chunk_[kMagic.size()], &length, sizeof(length));
  sink_(chunk_);
  chunk_.resize(kHeaderBytes);
}

std::optional<chess::Position> Writer::continuation(const chess::Entry& entry) const {
  if (!previous_ || stem_.continuations == UINT16_MAX || entry.result != -previous_->result ||
      entry.ply != previous_->ply + 1 || find_option(previous_->position, previous_->move) < 0 ||
      !can_continue_after(previous_->position, previous_->move)) {
    return std::nullopt;
  }
  chess::Position reached = previous_->position;
  reached.play(previous_->move);
  chess::Position given = entry.position;
  given.rule50 = reached.rule50;  // not stored: the reader counts it
  if (reached != given || find_option(given, entry.move) < 0) return std::nullopt;
  return reached;
}

void Writer::add_continuation(const chess::Entry& entry) {
  const chess::Bitboard ours = entry.position.us();
  put_bits(chess::count(ours & (bit(entry.move.from()) - 1)), width(chess::count(ours)));
  const MoveOptions options(entry.position, entry.move.from());
  put_bits(options.find(entry.move), width(options.size()));

  int folded = fold(static_cast<int16_t>(entry.score + previous_->score));
  for (; folded > 15; folded >>= 4) put_bits(16 | (folded & 15), 5);
  put_bits(folded, 5);
  ++stem_.continuations;
}

void Writer::open_chain(const chess::Entry& entry) {
  close_chain();
  if (chunk_.size() - kHeaderBytes >= chunk_bytes_) finish();
  stem_ = {.entry = entry};
  stem_offset_ = chunk_.size();
  chunk_.resize(stem_offset_ + kStemBytes);
}

void Writer::close_chain() {
  if (previous_) write_stem(stem_, std::span(chunk_).subspan(stem_offset_).first<kStemBytes>());
  previous_.reset();
  free_bits_ = 0;
}

void Writer::put_bits(int value, int count) {
  while (count > 0) {
    if (free_bits_ == 0) {
      chunk_.push_back(0);
      free_bits_ = 8;
    }
    const int taken = std::min(count, free_bits_);
    count -= taken;
    free_bits_ -= taken;
    chunk_.back() |= static_cast<uint8_t>((value >> count & ((1 << taken) - 1)) << free_bits_);
  }
}

}  // namespace sparsefeed::formats::binpack
