sparsefeed_test(filter SOURCES sieve_test.cc)
