add_library(emulated_avx512 STATIC emulated_avx512.cc)
target_link_libraries(emulated_avx512 PRIVATE sparsefeed_test_support)
# Emulation is slow enough without sanitizers, and they see the same decoder in the AVX2 kernel.
target_compile_options(emulated_avx512 PRIVATE -O1 -Wno-psabi -fno-sanitize=all)

sparsefeed_test(formats
  SOURCES bin_test.cc binpack_damage_test.cc binpack_dialect_test.cc binpack_kernels_test.cc
    binpack_writer_test.cc detection_test.cc every_format_test.cc lines_test.cc pgn_test.cc
    records_test.cc writers_test.cc
  LIBRARIES emulated_avx512)
