sparsefeed_test(storage
  SOURCES disk_cache_test.cc file_test.cc mapped_file_test.cc roots_test.cc unpacking_test.cc
  LIBRARIES PkgConfig::zstd)
