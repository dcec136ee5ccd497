find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

sparsefeed_library(base
  SOURCES array.cc cpu.cc cpu_quota.cc error.cc file.cc random.cc roots.cc
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE PkgConfig::xxhash)
