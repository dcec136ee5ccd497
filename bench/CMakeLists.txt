# The programs that bench/run starts. They need the daemon and its clients.
if(NOT SPARSEFEED_BUILD_SERVER)
  return()
endif()

add_custom_target(benchmarks DEPENDS sparsefeed nnue_2026 padding)

function(bench_program name source)
  add_executable(bench_${name} ${source})
  target_include_directories(bench_${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/client/nnue ${PROJECT_SOURCE_DIR}/client/cpp/include)
  target_link_libraries(bench_${name} PRIVATE sparsefeed_warnings fmt::fmt ${ARGN})
  add_dependencies(benchmarks bench_${name})
endfunction()

bench_program(kernels drivers/kernels.cc sparsefeed_positions)
bench_program(client drivers/client.cc sparsefeed_client)
bench_program(loader drivers/loader.cc ${CMAKE_DL_LIBS})
bench_program(run_folder run_folder.cc sparsefeed_offline)
