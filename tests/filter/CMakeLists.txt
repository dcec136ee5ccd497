sparsefeed_test(filter SOURCES audit_test.cc sieve_test.cc)
