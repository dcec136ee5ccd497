sparsefeed_test(base
  SOURCES array_test.cc blocks_test.cc cpu_test.cc dispatcher_test.cc file_test.cc
          mapped_file_test.cc random_test.cc roots_test.cc)
