sparsefeed_test(features SOURCES batch_test.cc LIBRARIES sparsefeed_features)
