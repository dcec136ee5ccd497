sparsefeed_test(formats
  SOURCES binpack_damage_test.cc binpack_kernels_test.cc binpack_writer_test.cc)
