#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "formats/binpack/stem.h"
#include "formats/writer.h"

namespace sparsefeed::formats::binpack {

// Encodes entries to the same bytes as Stockfish's tools. The sink takes one chunk at a time.
class Writer final : public formats::Writer {
 public:
  // A chunk is closed before the first stem that finds `chunk_bytes` or more in it.
  explicit Writer(Sink sink, size_t chunk_bytes = size_t{1} << 20);

  void add(chess::Entry entry) override;
  void finish() override;

 private:
  // The position that the open chain leads to, if that is the entry's.
  std::optional<chess::Position> continuation(const chess::Entry& entry) const;
  void add_continuation(const chess::Entry& entry);
  void open_chain(const chess::Entry& entry);
  void close_chain();
  void put_bits(int value, int count);

  size_t chunk_bytes_;
  std::vector<uint8_t> chunk_;
  int free_bits_ = 0;  // in the last byte
  Stem stem_;
  size_t stem_offset_ = 0;
  std::optional<chess::Entry> previous_;  // of the open chain
};

}  // namespace sparsefeed::formats::binpack
