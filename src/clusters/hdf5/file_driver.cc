#include "clusters/hdf5/file_driver.h"

#include <limits>
#include <new>

#include "base/error.h"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

namespace sparsefeed::clusters {
namespace {

// Counted as the bytes are stored. A node of a chunk index takes nine times as much in memory, and
// by default the cache grows to 32 MiB.
constexpr size_t kMetadataCacheBytes = 512 << 10;

// What the list of access properties carries to the driver.
struct DriverSettings {
  YieldingReader* reader;
};

struct DriverFile : H5FD_t {
  YieldingReader* reader = nullptr;
  haddr_t end_of_addresses = 0;  // the library's own, which a driver only has to keep
};

H5FD_class_t driver_class() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED;  // the first number that is free for private use
#endif
  driver.name = "sparsefeed";
  driver.maxaddr = std::numeric_limits<int64_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(DriverSettings);
  driver.open = [](const char*, unsigned, hid_t access, haddr_t) -> H5FD_t* {
    const auto* settings = static_cast<const DriverSettings*>(H5Pget_driver_info(access));
    return settings ? new (std::nothrow) DriverFile{{}, settings->reader} : nullptr;
  };
  driver.close = [](H5FD_t* file) -> herr_t {
    delete static_cast<DriverFile*>(file);
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) {
    return static_cast<const DriverFile*>(file)->end_of_addresses;
  };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t address) -> herr_t {
    static_cast<DriverFile*>(file)->end_of_addresses = address;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
    return static_cast<const DriverFile*>(file)->reader->size();
  };
  driver.read = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t address, size_t size,
                   void* out) -> herr_t {
    YieldingReader& reader = *static_cast<DriverFile*>(file)->reader;
    return reader.read(address, {static_cast<uint8_t*>(out), size}) ? 0 : -1;
  };
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, size_t, const void*) -> herr_t {
    return -1;
  };
  return driver;
}

void limit_metadata_cache(hid_t access) {
  H5AC_cache_config_t cache{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  H5Pget_mdc_config(access, &cache);
  cache.set_initial_size = true;
  cache.initial_size = cache.min_size = cache.max_size = kMetadataCacheBytes;
  H5Pset_mdc_config(access, &cache);
}

}  // namespace

Handle open_with_reader(YieldingReader& reader, std::string& cause) {
  static const H5FD_class_t driver = driver_class();
  static const hid_t driver_id = H5FDregister(&driver);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  const DriverSettings settings{&reader};
  limit_metadata_cache(*access);
  if (H5Pset_driver(*access, driver_id, &settings) < 0)
    fail(ErrorKind::kInternal, "cannot give libhdf5 a file driver: {}", library_error());
  Handle file(H5Fopen("/sparsefeed", H5F_ACC_RDONLY, *access));
  if (!file) cause = library_error();
  return file;
}

}  // namespace sparsefeed::clusters
