#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "remote/connection.h"

namespace sparsefeed::remote {

// What a service says that a whole file hashes to.
struct Checksum {
  enum class Kind : uint8_t { kSha256, kSha1, kGitBlob, kCrc32, kCrc32c, kCrc64Nvme };

  // From S3's x-amz-checksum headers, or Repr-Digest. One of an upload's parts is of no use.
  static std::optional<Checksum> in(const Response& response);
  // From the Hub's id of a file: a SHA-256 for a large one, and git's id for a small one.
  static std::optional<Checksum> of_hub_id(const std::string& id);

  std::string_view name() const;

  Kind kind = Kind::kSha256;
  std::string hex;
};

// Works out a checksum from front to back. Not thread-safe.
class Hasher {
 public:
  static std::unique_ptr<Hasher> make(Checksum::Kind kind, uint64_t file_size);

  virtual ~Hasher() = default;

  virtual void add(std::span<const uint8_t> bytes) = 0;
  virtual std::string finish() = 0;  // in hex
};

std::string to_hex(std::span<const uint8_t> bytes);
std::string sha256_hex(std::string_view text);

}  // namespace sparsefeed::remote
