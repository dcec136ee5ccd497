find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

sparsefeed_library(base
  SOURCES array.cc blocks.cc cpu.cc dispatcher.cc error.cc io_watch.cc
          random.cc resources.cc
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE PkgConfig::xxhash)
