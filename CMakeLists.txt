cmake_minimum_required(VERSION 3.25)
project(sparsefeed VERSION 0.1.0 LANGUAGES C CXX)

option(SPARSEFEED_BUILD_SERVER "Build the daemon (needs gRPC)" ON)
option(SPARSEFEED_BUILD_TESTS "Build the unit tests" ON)
option(SPARSEFEED_BUILD_BENCHMARKS "Build the benchmarks" ON)
option(SPARSEFEED_WERROR "Treat warnings as errors" OFF)
set(SPARSEFEED_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(cmake/compiler.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(src)
if(SPARSEFEED_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SPARSEFEED_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
