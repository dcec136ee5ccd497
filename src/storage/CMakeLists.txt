find_package(Boost 1.74 REQUIRED)
find_package(BZip2 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(archive REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)

# Where bytes come from.
sparsefeed_library(storage
  SOURCES cache_folder.cc decoders.cc disk_cache.cc extensions.cc file.cc mapped_file.cc roots.cc
          storage.cc tar.cc unpacker.cc unpacking.cc unwrapped_file.cc
  PUBLIC sparsefeed_base
  PRIVATE Boost::headers BZip2::BZip2 PkgConfig::archive PkgConfig::xxhash PkgConfig::zstd ZLIB::ZLIB)
