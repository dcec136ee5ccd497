sparsefeed_test(tools SOURCES shuffler_test.cc terminal_test.cc LIBRARIES sparsefeed_tools)
