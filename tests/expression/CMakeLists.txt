sparsefeed_test(expression SOURCES evaluator_test.cc expression_test.cc)
