#include "padding.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "padding_run.h"

namespace sparsefeed::client {
namespace {

using detail::kRun;
using detail::Side;
using detail::write_run;

// Wide rows lie too far apart for the CPU to fetch them ahead by itself.
constexpr size_t kRowsAhead = 8;
constexpr size_t kNumbersAhead = 4 * kRun;  // as far as nearly any row is written
constexpr size_t kNumbersPerLine = 16;

// `offsets` are added to the features, block by block.
template <class T, class From>
void pad(const Batch& batch, const uint8_t* next_count, std::span<const From> features,
         std::span<const uint32_t> offsets, T padding, std::span<T> out,
         std::vector<uint32_t>& lengths) {
  const size_t width = batch.width;
  if (out.size() != batch.size() * width) {
    throw Error(
        Error::Code::kInvalidArgument,
        "the buffer has room for " + std::to_string(out.size()) + " numbers, not size() * width");
  }
  lengths.resize(batch.size(), batch.width);
  size_t row = 0;
  if (width == kRun && offsets.size() == 1) {
    // The commonest shape, in which a row is one run.
    const auto offset = static_cast<T>(offsets[0]);
    for (const size_t rows = batch.size();
         row < rows && features.size() >= kRun && *next_count <= kRun; ++row) {
      const size_t count = *next_count++;
      write_run(features.data(), count, offset, padding, &out[row * kRun]);
      lengths[row] = static_cast<uint32_t>(count);
      features = features.subspan(count);
    }
  }
  for (; row < batch.size(); ++row) {
    if (width >= kNumbersAhead && row + kRowsAhead < batch.size()) {
      for (size_t i = 0; i < kNumbersAhead; i += kNumbersPerLine)
        __builtin_prefetch(&out[(row + kRowsAhead) * width + i], /*rw=*/1);
    }
    const size_t end = (row + 1) * width;
    size_t place = row * width;
    for (const uint32_t block_offset : offsets) {
      const auto offset = static_cast<T>(block_offset);
      const size_t count = *next_count++;
      if (place + count > end || count > features.size()) {
        throw Error(Error::Code::kServer, "a batch's counts do not fit its indices");
      }
      if (count + kRun <= std::min(features.size(), out.size() - place)) {
        write_run(features.data(), count, offset, padding, &out[place]);
        for (size_t i = kRun; i < count; i += kRun)
          write_run(&features[i], count - i, offset, padding, &out[place + i]);
      } else {
        for (size_t i = 0; i < count; ++i) out[place + i] = static_cast<T>(features[i]) + offset;
        std::fill(out.data() + place + count, out.data() + end, padding);
      }
      place += count;
      features = features.subspan(count);
    }
    const size_t length = place - row * width;
    if (length < lengths[row]) std::fill_n(&out[place], lengths[row] - length, padding);
    lengths[row] = static_cast<uint32_t>(length);
  }
}

// A sample of the rows, which catches a caller that has changed all the padding in place.
bool padding_is_intact(std::span<const int32_t> out, size_t width,
                       std::span<const uint32_t> lengths) {
  if (out.size() != lengths.size() * width) return false;
  for (size_t row = 0; row < lengths.size(); row += 1 + lengths.size() / 64) {
    if (lengths[row] < width && out[(row + 1) * width - 1] != -1) return false;
  }
  return true;
}

#ifdef __x86_64__
// The compiler's own test finds no features unless the vendor is Intel or AMD, and so none on
// Hygon.
[[gnu::target("xsave")]] bool has_avx2() {
  constexpr unsigned kAvxRegisters = 0x06;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool system_saves_registers = __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 &&
                                      (ecx & bit_OSXSAVE) != 0 &&
                                      (_xgetbv(0) & kAvxRegisters) == kAvxRegisters;
  return system_saves_registers && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 &&
         (ebx & bit_AVX2) != 0;
}

bool may_use_avx2() {
  const char* const cap =
      std::getenv("SPARSEFEED_CPU");  // NOLINT(concurrency-mt-unsafe): we set none
  return has_avx2() && (cap == nullptr || std::string_view(cap) != "portable");
}

[[gnu::target("avx2"), gnu::flatten]] void pad_with_avx2(const Batch& batch, const Side& side,
                                                         std::span<int32_t> out,
                                                         std::vector<uint32_t>& lengths) {
  pad(batch, side.counts.data(), side.indices, batch.block_offsets, -1, out, lengths);
}
#endif

void pad_values_of(const Batch& batch, const Side& side, std::span<float> out) {
  const std::vector<uint8_t> ones(side.values.empty() ? side.total() : 0, 1);
  std::vector<uint32_t> unknown;
  pad<float, uint8_t>(batch, side.counts.data(),
                      side.values.empty() ? std::span(ones) : side.values,
                      std::vector<uint32_t>(batch.block_offsets.size()), 0, out, unknown);
}

}  // namespace

Side Side::first(const Batch& batch) {
  return {batch.counts, batch.values, batch.first_indices, batch.wide_first_indices};
}

Side Side::second(const Batch& batch) {
  const bool is_alike = batch.second_counts.empty();
  return {is_alike ? batch.counts : batch.second_counts,
          is_alike ? batch.values : batch.second_values, batch.second_indices,
          batch.wide_second_indices};
}

void detail::pad_indices(const Batch& batch, const Side& side, std::span<int32_t> out,
                         std::vector<uint32_t>& lengths) {
  if (!padding_is_intact(out, batch.width, lengths)) lengths.clear();
  if (!side.wide_indices.empty())
    return pad(batch, side.counts.data(), side.wide_indices, batch.block_offsets, -1, out, lengths);
#ifdef __x86_64__
  static const bool uses_avx2 = may_use_avx2();
  if (uses_avx2) return pad_with_avx2(batch, side, out, lengths);
#endif
  pad(batch, side.counts.data(), side.indices, batch.block_offsets, -1, out, lengths);
}

void Batch::pad_first_rows(std::span<int32_t> out) const {
  std::vector<uint32_t> unknown;
  detail::pad_indices(*this, Side::first(*this), out, unknown);
}

void Batch::pad_second_rows(std::span<int32_t> out) const {
  std::vector<uint32_t> unknown;
  detail::pad_indices(*this, Side::second(*this), out, unknown);
}

void Batch::pad_values(std::span<float> out) const {
  pad_values_of(*this, Side::first(*this), out);
}

void Batch::pad_second_values(std::span<float> out) const {
  pad_values_of(*this, Side::second(*this), out);
}

}  // namespace sparsefeed::client
