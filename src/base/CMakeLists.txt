find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

sparsefeed_library(base
  SOURCES array.cc blocks.cc cpu.cc dispatcher.cc error.cc file.cc io_watch.cc mapped_file.cc
          random.cc resources.cc roots.cc
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE PkgConfig::xxhash)
