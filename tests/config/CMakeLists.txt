sparsefeed_test(config SOURCES config_test.cc LIBRARIES sparsefeed_config)
