add_library(emulated_avx512_features STATIC emulated_avx512.cc)
target_link_libraries(emulated_avx512_features PRIVATE sparsefeed_test_support sparsefeed_features)
# Emulation is slow enough without sanitizers.
target_compile_options(emulated_avx512_features PRIVATE -O1 -Wno-psabi -fno-sanitize=all)

sparsefeed_test(features
  SOURCES batch_test.cc features_file_test.cc
  LIBRARIES emulated_avx512_features sparsefeed_features ZLIB::ZLIB)
