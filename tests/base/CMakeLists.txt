sparsefeed_test(base
  SOURCES cpu_test.cc dispatcher_test.cc file_test.cc random_test.cc roots_test.cc)
