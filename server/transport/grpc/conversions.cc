#include "server/transport/grpc/conversions.h"

#include "base/error.h"

namespace sparsefeed::server {

grpc::ByteBuffer to_buffer(const Frame& frame) {
  using Owner = std::shared_ptr<const void>;
  std::vector<grpc::Slice> slices = {grpc::Slice(frame.head)};
  for (const std::span<const uint8_t> bytes : frame.rest) {
    slices.emplace_back(
        const_cast<uint8_t*>(bytes.data()), bytes.size(),
        [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(frame.owner));
  }
  return {slices.data(), slices.size()};
}

std::string take_request(grpc::ByteBuffer& buffer, size_t limit) {
  if (buffer.Length() > limit) {
    fail(ErrorKind::kLimit, "the request has {} bytes; the limit for this call is {}",
         buffer.Length(), limit);
  }
  std::vector<grpc::Slice> slices;
  std::string bytes;
  if (buffer.Dump(&slices).ok()) {
    for (const grpc::Slice& slice : slices) bytes.append(slice.begin(), slice.end());
  }
  buffer.Clear();
  return bytes;
}

}  // namespace sparsefeed::server
