# Other builds compile it too, so that it cannot rot.
add_library(format_fuzzer_objects OBJECT format_fuzzer.cc)
target_link_libraries(format_fuzzer_objects PUBLIC sparsefeed_test_support)

if(SPARSEFEED_SANITIZE MATCHES fuzzer)
  add_executable(format_fuzzer)
  target_link_libraries(format_fuzzer PRIVATE format_fuzzer_objects)
  target_link_options(format_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

add_library(hdf5_fuzzer_objects OBJECT hdf5_fuzzer.cc)
target_link_libraries(hdf5_fuzzer_objects
  PUBLIC sparsefeed_clusters sparsefeed_warnings PkgConfig::hdf5)

if(SPARSEFEED_SANITIZE MATCHES fuzzer)
  add_executable(hdf5_fuzzer)
  target_link_libraries(hdf5_fuzzer PRIVATE hdf5_fuzzer_objects)
  target_link_options(hdf5_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
