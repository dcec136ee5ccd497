sparsefeed_test(storage SOURCES file_test.cc mapped_file_test.cc roots_test.cc)
