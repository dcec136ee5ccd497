#include "remote/partial_copy.h"

#include <xxhash.h>

namespace sparsefeed::remote {
namespace {

// Never 0, which is what an unwritten record reads as.
uint64_t hash_of(std::span<const uint8_t> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size()) | 1;
}

}  // namespace

PartialCopy::PartialCopy(std::unique_ptr<DiskCache::Writer> writer, uint64_t size)
    : writer_(std::move(writer)), size_(size) {
  writer_->reserve(std::max(size_, record_of(pieces())));
  earlier_.resize(pieces());
  writer_->read_at(record_of(0),
                   {reinterpret_cast<uint8_t*>(earlier_.data()), pieces() * sizeof(uint64_t)});
}

bool PartialCopy::is_intact(size_t piece, std::vector<uint8_t>& buffer) const {
  read(piece, buffer);
  return hash_of(buffer) == earlier_[piece];
}

void PartialCopy::write(size_t piece, std::span<const uint8_t> bytes) const {
  const uint64_t hash = hash_of(bytes);
  writer_->write_at(piece * kPieceBytes, bytes);
  writer_->write_at(record_of(piece), {reinterpret_cast<const uint8_t*>(&hash), sizeof(hash)});
}

void PartialCopy::read(size_t piece, std::vector<uint8_t>& buffer) const {
  buffer.resize(size_of(piece));
  writer_->read_at(piece * kPieceBytes, buffer);
}

}  // namespace sparsefeed::remote
