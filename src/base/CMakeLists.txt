find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

sparsefeed_library(base
  SOURCES array.cc buffer_pool.cc cpu.cc error.cc io_watch.cc
          listed_chain.cc nearest.cc random.cc resources.cc size_text.cc url_text.cc
  PUBLIC fmt::fmt Threads::Threads
  PRIVATE PkgConfig::xxhash)
