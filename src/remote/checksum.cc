#include "remote/checksum.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <cstring>
#include <vector>

namespace sparsefeed::remote {
namespace {

using Kind = Checksum::Kind;

struct Traits {
  Kind kind;
  std::string_view name;
  const char* s3_header;
  size_t bytes;
};

constexpr std::array<Traits, 6> kKinds = {{
    {Kind::kSha256, "SHA-256", "x-amz-checksum-sha256", 32},
    {Kind::kSha1, "SHA-1", "x-amz-checksum-sha1", 20},
    {Kind::kGitBlob, "git id", "", 20},
    {Kind::kCrc32, "CRC-32", "x-amz-checksum-crc32", 4},
    {Kind::kCrc32c, "CRC-32C", "x-amz-checksum-crc32c", 4},
    {Kind::kCrc64Nvme, "CRC-64", "x-amz-checksum-crc64nvme", 8},
}};

const Traits& traits_of(Kind kind) { return kKinds.at(static_cast<size_t>(kind)); }

std::span<const uint8_t> bytes_in(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

std::optional<Checksum> from_base64(Kind kind, std::string_view text) {
  const size_t size = traits_of(kind).bytes;
  if (text.size() != (size + 2) / 3 * 4) return std::nullopt;
  std::vector<uint8_t> bytes(text.size());
  if (EVP_DecodeBlock(bytes.data(), bytes_in(text).data(), static_cast<int>(text.size())) < 0)
    return std::nullopt;
  return Checksum{kind, to_hex(std::span(bytes).first(size))};
}

class Digest final : public Hasher {
 public:
  Digest(const EVP_MD* type, std::string_view prefix) {
    if (EVP_DigestInit_ex(context_.get(), type, nullptr) != 1)
      fail(ErrorKind::kInternal, "OpenSSL refuses to work out a hash");
    EVP_DigestUpdate(context_.get(), prefix.data(), prefix.size());
  }

  void add(std::span<const uint8_t> bytes) override {
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  }

  std::string finish() override {
    std::array<uint8_t, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    EVP_DigestFinal_ex(context_.get(), bytes.data(), &size);
    return to_hex(std::span(bytes).first(size));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

// S3's three CRCs differ only in their polynomial. Boost's takes a byte a step, which is slower
// than a fast network; this takes eight.
class Crc final : public Hasher {
 public:
  Crc(uint64_t reflected_polynomial, size_t bytes)
      : bytes_(bytes), ones_(UINT64_MAX >> (64 - 8 * bytes)), state_(ones_) {
    for (uint64_t byte = 0; byte < 256; ++byte) {
      uint64_t value = byte;
      for (auto& table : tables_) {
        for (int bit = 0; bit < 8; ++bit) value = (value >> 1) ^ (value & 1) * reflected_polynomial;
        table[byte] = value;
      }
    }
  }

  void add(std::span<const uint8_t> bytes) override {
    uint64_t state = state_;
    for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
      uint64_t word = 0;
      std::memcpy(&word, bytes.data(), sizeof(word));
      word ^= std::exchange(state, 0);
      for (size_t i = 0; i < 8; ++i) state ^= tables_[7 - i][(word >> 8 * i) & 0xff];
    }
    for (const uint8_t byte : bytes) state = (state >> 8) ^ tables_[0][(state ^ byte) & 0xff];
    state_ = state;
  }

  std::string finish() override { return fmt::format("{:0{}x}", state_ ^ ones_, 2 * bytes_); }

 private:
  // Table n has what a byte leaves behind after n further ones.
  std::array<std::array<uint64_t, 256>, 8> tables_{};
  const size_t bytes_;
  const uint64_t ones_;
  uint64_t state_;
};

}  // namespace

std::optional<Checksum> Checksum::in(const Response& response) {
  if (response.header("x-amz-checksum-type") != "COMPOSITE") {
    for (const Traits& traits : kKinds) {
      if (auto found = from_base64(traits.kind, response.header(traits.s3_header))) return found;
    }
  }
  constexpr std::string_view kLabel = "sha-256=:";
  const std::string_view digests = response.header("repr-digest");
  const size_t label = digests.find(kLabel);
  if (label == digests.npos) return std::nullopt;
  const std::string_view value = digests.substr(label + kLabel.size());
  return from_base64(Kind::kSha256, value.substr(0, value.find(':')));
}

std::optional<Checksum> Checksum::of_hub_id(const std::string& id) {
  if (id.find_first_not_of("0123456789abcdef") != id.npos) return std::nullopt;
  for (const Kind kind : {Kind::kSha256, Kind::kGitBlob}) {
    if (id.size() == 2 * traits_of(kind).bytes) return Checksum{kind, id};
  }
  return std::nullopt;
}

std::string_view Checksum::name() const { return traits_of(kind).name; }

std::unique_ptr<Hasher> Hasher::make(Kind kind, uint64_t file_size) {
  switch (kind) {
    case Kind::kSha256:
      return std::make_unique<Digest>(EVP_sha256(), "");
    case Kind::kSha1:
      return std::make_unique<Digest>(EVP_sha1(), "");
    case Kind::kGitBlob:
      return std::make_unique<Digest>(EVP_sha1(), fmt::format("blob {}", file_size) + '\0');
    case Kind::kCrc32:
      return std::make_unique<Crc>(0xedb88320, 4);
    case Kind::kCrc32c:
      return std::make_unique<Crc>(0x82f63b78, 4);
    case Kind::kCrc64Nvme:
      break;
  }
  return std::make_unique<Crc>(0x9a6c9329ac4bc9b5, 8);
}

std::string to_hex(std::span<const uint8_t> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string sha256_hex(std::string_view text) { return Digest(EVP_sha256(), text).finish(); }

}  // namespace sparsefeed::remote
