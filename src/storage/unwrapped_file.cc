#include "storage/unwrapped_file.h"

#include <algorithm>
#include <functional>

namespace sparsefeed::formats {
namespace {

constexpr size_t kPageBytes = size_t{256} << 10;

// Returns the fault that cut it short, if any.
std::optional<std::string> fill(Decoder& decoder, std::vector<uint8_t>& bytes) {
  size_t filled = 0;
  std::optional<std::string> fault;
  try {
    while (filled < bytes.size()) {
      const size_t count = decoder.pull(std::span(bytes).subspan(filled));
      if (count == 0) break;
      filled += count;
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kDamaged) throw;
    fault = error.what();
  }
  bytes.resize(filled);
  bytes.shrink_to_fit();
  return fault;
}

std::string head_of(const std::unique_ptr<Decoder>& decoder, bool& faulty) {
  std::vector<uint8_t> bytes(256);
  faulty = fill(*decoder, bytes).has_value();
  return {bytes.begin(), bytes.end()};
}

bool is_zstd(std::string_view head) {
  // The second is a frame to be skipped, which pzstd starts with.
  return head.starts_with("\x28\xb5\x2f\xfd") ||
         (head.size() >= 4 && (head[0] & 0xf0) == 0x50 && head.substr(1, 3) == "\x2a\x4d\x18");
}

// A byte-order mark proves nothing: FF FE is also how a board starts after 1. a4. So most of the
// head must be ASCII as well.
bool is_utf16(std::string_view head, bool big_endian) {
  const bool marked = head.starts_with(big_endian ? "\xfe\xff" : "\xff\xfe");
  size_t ascii = marked ? 1 : 0;
  for (size_t at = 0; at + 1 < head.size(); at += 2) {
    const char high = head[at + (big_endian ? 0 : 1)];
    const auto low = static_cast<uint8_t>(head[at + (big_endian ? 1 : 0)]);
    if (high == 0 && low == 0) return false;
    if (high == 0 && low >= '\t' && low < 0x7f) ++ascii;
  }
  return ascii > 0 && ascii >= head.size() / 2 * (marked ? 1 : 3) / 4;
}

}  // namespace

std::unique_ptr<UnwrappedFile> UnwrappedFile::open(const File& stored) {
  std::unique_ptr<UnwrappedFile> file(new UnwrappedFile(stored.name()));
  std::function start = [&] { return verbatim(stored, file->taken_); };
  bool faulty = false;
  std::string head = head_of(start(), faulty);

  if (const bool gzip = head.starts_with("\x1f\x8b\x08"); gzip || is_zstd(head)) {
    const auto decompress = [=] { return gzip ? gunzip(start()) : unzstd(start()); };
    // Formats without a magic number can start with these bytes by chance.
    head = head_of(decompress(), faulty);
    const size_t dot = std::min(stored.name().rfind('.'), stored.name().size());
    const std::string extension = stored.name().substr(dot);
    const bool named =
        extension == ".gz" || extension == ".GZ" || extension == ".zst" || extension == ".ZST";
    if (faulty && head.empty() && !named) return nullptr;
    start = decompress;
    file->wrapping_ = gzip ? "gzip" : "zstd";
  }
  file->decoder_ = start();
  if (const bool big_endian = is_utf16(head, true); big_endian || is_utf16(head, false)) {
    file->decoder_ = from_utf16(std::move(file->decoder_), big_endian);
    file->wrapping_ += file->wrapping_.empty() ? "UTF-16" : ", UTF-16";
  }
  return file->wrapping_.empty() ? nullptr : std::move(file);
}

void UnwrappedFile::unwrap_until(uint64_t offset) const {
  while (size_ < offset && decoder_) {
    std::vector<uint8_t> page(kPageBytes);
    const std::optional<std::string> fault = fill(*decoder_, page);
    size_ += page.size();
    if (fault) {
      fault_ = {name_, size_,
                fmt::format("the {} data breaks off after {} unpacked bytes: {}", wrapping_, size_,
                            *fault)};
    }
    if (page.size() < kPageBytes) decoder_.reset();
    pages_.push_back(std::move(page));
  }
}

uint64_t UnwrappedFile::size_up_to(uint64_t limit) const {
  const std::lock_guard lock(mutex_);
  unwrap_until(limit);
  return std::min(size_, limit);
}

void UnwrappedFile::read(uint64_t offset, std::span<uint8_t> out) const {
  const std::lock_guard lock(mutex_);
  unwrap_until(offset + out.size());
  if (offset < released_pages_ * kPageBytes || offset + out.size() > size_) {
    fail(ErrorKind::kInternal, "{}: byte {} is no longer, or not yet, unpacked", name_, offset);
  }
  while (!out.empty()) {
    const auto rest =
        std::span(pages_[offset / kPageBytes - released_pages_]).subspan(offset % kPageBytes);
    const size_t count = std::min(rest.size(), out.size());
    std::copy_n(rest.begin(), count, out.begin());
    offset += count;
    out = out.subspan(count);
  }
}

std::optional<Damage> UnwrappedFile::fault() const {
  const std::lock_guard lock(mutex_);
  return fault_;
}

void UnwrappedFile::throw_fault() const {
  if (const std::optional<Damage> damage = fault())
    throw Error(ErrorKind::kDamaged, damage->message());
}

Detection UnwrappedFile::detect(const Interpretation& interpretation, Quoting quoting) const {
  if (size_up_to(1) == 0) throw_fault();
  try {
    return formats::detect(*this, interpretation, quoting);
  } catch (const Error&) {
    throw_fault();
    throw;
  }
}

void UnwrappedFile::release_before(uint64_t offset) {
  const std::lock_guard lock(mutex_);
  for (; released_pages_ < offset / kPageBytes && !pages_.empty(); ++released_pages_) {
    pages_.pop_front();
  }
}

double UnwrappedFile::ratio() const {
  const std::lock_guard lock(mutex_);
  return size_ == 0 ? 1 : static_cast<double>(taken_) / static_cast<double>(size_);
}

}  // namespace sparsefeed::formats
