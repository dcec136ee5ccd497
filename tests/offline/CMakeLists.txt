sparsefeed_test(offline SOURCES shuffler_test.cc terminal_test.cc LIBRARIES sparsefeed_offline)
