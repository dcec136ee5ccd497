sparsefeed_test(client
  SOURCES client_test.cc waits_test.cc ${PROJECT_SOURCE_DIR}/client/cpp/src/waits.cc
  LIBRARIES sparsefeed::client sparsefeed_features ZLIB::ZLIB)
target_compile_definitions(client_test PRIVATE SPARSEFEED_PROGRAM="$<TARGET_FILE:sparsefeed>")
target_include_directories(client_test PRIVATE ${PROJECT_SOURCE_DIR}/client/cpp/src)
add_dependencies(client_test sparsefeed)
