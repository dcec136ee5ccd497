// What the formats of fixed-size records share. Damage drops the record that it is in.
#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "base/arithmetic.h"
#include "formats/entry_sink.h"

namespace sparsefeed::formats {

// `fault` completes "the record has ...", and is null for one that is cut short.
void report_record(EntrySink& sink, uint64_t offset, size_t record_bytes, const char* fault);

// `decode(stored, record)` fills a Record, or returns the fault. `retry(stored, record, sink)`, if
// there is one, does the same with more patience after a fault.
template <class Stored, class Retry = std::nullptr_t>
BlockContents read_records(const Format& format, const Block& block, const ReadOptions& options,
                           const auto& decode, const Retry& retry = nullptr) {
  const auto first_from = [&](uint64_t offset) {
    return block.file->size_up_to(divide_up(offset, sizeof(Stored)) * sizeof(Stored));
  };
  const uint64_t begin = first_from(block.begin());
  const uint64_t end = first_from(block.end());
  EntrySink sink(format, block, options, (end - begin) / sizeof(Stored));

  // Small enough to be decoded from the cache that the read leaves it in.
  constexpr size_t kPieceRecords = 1024;
  std::array<Stored, kPieceRecords> piece;
  std::vector<chess::Record> records(kPieceRecords);
  uint64_t offset = begin;
  while (const size_t count = std::min<uint64_t>(piece.size(), (end - offset) / sizeof(Stored))) {
    block.file->read(offset, {reinterpret_cast<uint8_t*>(piece.data()), count * sizeof(Stored)});
    chess::Record* next = records.data();
    for (size_t i = 0; i < count; ++i) {
      const char* fault = decode(piece[i], *next);
      if constexpr (!std::is_null_pointer_v<Retry>) {
        if (fault != nullptr) [[unlikely]]
          fault = retry(piece[i], *next, sink);
      }
      if (fault != nullptr) [[unlikely]] {
        report_record(sink, offset + i * sizeof(Stored), sizeof(Stored), fault);
      } else {
        ++next;
      }
    }
    sink.take({records.data(), next}, ~format.fields);
    offset += count * sizeof(Stored);
  }
  if (offset < end) report_record(sink, offset, sizeof(Stored), nullptr);
  return std::move(sink).finish(end - begin);
}

}  // namespace sparsefeed::formats
