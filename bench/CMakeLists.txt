find_package(benchmark REQUIRED)

add_executable(kernels_bench kernels_bench.cc)
target_link_libraries(kernels_bench
  PRIVATE sparsefeed_features sparsefeed_formats sparsefeed_warnings benchmark::benchmark)

add_executable(formats_bench formats_bench.cc)
target_link_libraries(formats_bench PRIVATE sparsefeed_formats sparsefeed_warnings benchmark::benchmark)
