#include "clusters/hdf5/library.h"

#include <array>
#include <atomic>
#include <bit>

#include "base/error.h"
#include "base/io_watch.h"
#include "clusters/hdf5/lzf_filter.h"

namespace sparsefeed::clusters {
namespace {

static_assert(std::endian::native == std::endian::little);

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

std::atomic<int> waiting_threads = 0;

// IEEE binary16, built the way h5py builds it.
hid_t make_half_type() {
  const hid_t type = H5Tcopy(H5T_IEEE_F32LE);
  H5Tset_fields(type, 15, 10, 5, 0, 10);
  H5Tset_size(type, 2);
  H5Tset_ebias(type, 15);
  return type;
}

}  // namespace

LibraryLock::LibraryLock() : lock_(library_mutex(), std::try_to_lock) {
  if (!lock_) {
    static const std::string awaited = "an HDF5 file that libhdf5 is reading";
    const IoWatch::Scope watched(awaited);
    ++waiting_threads;
    lock_.lock();
    --waiting_threads;
  }
  // Thread-safe builds keep the error handler per thread.
  thread_local bool prepared = false;
  if (std::exchange(prepared, true)) return;
  // The library's exit handler complains on stderr about what a damaged file made it leak.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  register_lzf_filter();
}

bool LibraryLock::is_wanted() { return waiting_threads > 0; }

Handle::~Handle() {
  if (id_ < 0) return;
  const LibraryLock lock;
  H5Idec_ref(id_);
}

std::string library_error() {
  std::string cause = "no cause given";
  const auto keep = [](unsigned, const H5E_error2_t* error, void* out) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &cause);
  H5Eclear2(H5E_DEFAULT);
  return "libhdf5 says " + quote(cause);
}

bool is_bool(hid_t type) {
  if (H5Tget_class(type) != H5T_ENUM || H5Tget_size(type) != 1 || H5Tget_nmembers(type) != 2)
    return false;
  const auto has = [&](const char* name, int8_t value) {
    int8_t found = -1;
    return H5Tenum_valueof(type, name, &found) >= 0 && found == value;
  };
  return has("FALSE", 0) && has("TRUE", 1);
}

hid_t library_type(DType dtype) {
  static const std::array types = {H5T_STD_U8LE,     H5T_STD_I8LE,   H5T_STD_U16LE, H5T_STD_I16LE,
                                   H5T_STD_U32LE,    H5T_STD_I32LE,  H5T_STD_U64LE, H5T_STD_I64LE,
                                   make_half_type(), H5T_IEEE_F32LE, H5T_IEEE_F64LE};
  return types.at(static_cast<size_t>(dtype));
}

}  // namespace sparsefeed::clusters
