find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)

# Where bytes come from.
sparsefeed_library(storage
  SOURCES decoders.cc file.cc mapped_file.cc roots.cc unwrapped_file.cc
  PUBLIC sparsefeed_base
  PRIVATE PkgConfig::xxhash PkgConfig::zstd ZLIB::ZLIB)
