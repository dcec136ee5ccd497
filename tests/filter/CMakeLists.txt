sparsefeed_test(filter SOURCES audit_test.cc filter_tables_test.cc)
