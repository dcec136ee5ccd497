sparsefeed_test(base
  SOURCES array_test.cc buffer_pool_test.cc cpu_test.cc dispatcher_test.cc random_test.cc)
