find_package(Boost 1.74 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)

# Where bytes come from.
sparsefeed_library(storage
  SOURCES cache_folder.cc decoders.cc disk_cache.cc file.cc mapped_file.cc roots.cc storage.cc
          unpacker.cc unpacking.cc unwrapped_file.cc
  PUBLIC sparsefeed_base
  PRIVATE Boost::headers PkgConfig::xxhash PkgConfig::zstd ZLIB::ZLIB)
