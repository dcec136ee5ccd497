#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "formats/binpack/stem.h"

namespace sparsefeed::formats::binpack {

// Encodes entries to the same bytes as Stockfish's tools. Not thread-safe.
class Writer {
 public:
  // Takes each finished chunk, header included.
  using Sink = std::function<void(std::span<const uint8_t>)>;

  // A chunk is closed before the first stem that finds `chunk_bytes` or more in it.
  explicit Writer(Sink sink, size_t chunk_bytes = size_t{1} << 20);

  // Throws for an entry that the format cannot hold.
  void add(chess::Entry entry);

  // Hands over the last chunk. Entries since the previous one are lost without this call.
  void finish();

 private:
  bool continues_chain(const chess::Entry& entry) const;
  void add_continuation(const chess::Entry& entry);
  void open_chain(const chess::Entry& entry);
  void close_chain();
  void put_bits(int value, int count);

  Sink sink_;
  size_t chunk_bytes_;
  std::vector<uint8_t> chunk_;
  int free_bits_ = 0;  // in the last byte
  Stem stem_;
  size_t stem_offset_ = 0;
  std::optional<chess::Entry> previous_;  // of the open chain
};

}  // namespace sparsefeed::formats::binpack
