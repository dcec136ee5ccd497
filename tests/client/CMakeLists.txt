sparsefeed_test(client SOURCES client_test.cc LIBRARIES sparsefeed::client sparsefeed_features ZLIB::ZLIB)
target_compile_definitions(client_test PRIVATE SPARSEFEED_PROGRAM="$<TARGET_FILE:sparsefeed>")
add_dependencies(client_test sparsefeed)
