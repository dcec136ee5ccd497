#include "clusters/hdf5/lzf_filter.h"

extern "C" {
#include <lzf.h>
}

#include <algorithm>
#include <climits>

namespace sparsefeed::clusters {
namespace {

// The longest match has 264 bytes, and is written in three.
constexpr size_t kMostExpansion = 88;
// Another filter may have come first, and added a checksum.
constexpr size_t kSpareBytes = 64;

// As H5Z_func_t: it replaces the buffer, and returns the new length, or 0 if it fails.
size_t expand(unsigned flags, size_t value_count, const unsigned* values, size_t bytes,
              size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || bytes == 0 || bytes > UINT_MAX) return 0;
  size_t room = std::min<size_t>(bytes * kMostExpansion, UINT_MAX);
  // The third value is a chunk's size.
  if (value_count > 2 && values[2] != 0) room = std::min(room, values[2] + kSpareBytes);
  void* expanded = H5allocate_memory(room, /*clear=*/true);
  if (expanded == nullptr) return 0;
  const size_t length =
      lzf_decompress(*buffer, static_cast<unsigned>(bytes), expanded, static_cast<unsigned>(room));
  // The library does not notice a chunk that comes out short, and would read past its end.
  if (length == 0 || (value_count > 2 && length < values[2])) {
    H5free_memory(expanded);
    return 0;
  }
  H5free_memory(*buffer);
  *buffer = expanded;
  *capacity = room;
  return length;
}

}  // namespace

void register_lzf_filter() {
  static const H5Z_class2_t filter{.version = H5Z_CLASS_T_VERS,
                                   .id = kLzfFilter,
                                   .encoder_present = 0,
                                   .decoder_present = 1,
                                   .name = "lzf",
                                   .filter = expand};
  if (H5Zfilter_avail(kLzfFilter) <= 0) H5Zregister(&filter);
}

}  // namespace sparsefeed::clusters
