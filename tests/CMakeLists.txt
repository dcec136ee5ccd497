find_package(GTest REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)

add_library(sparsefeed_test_support STATIC
  support/expressions.cc support/files.cc support/format_checks.cc
  support/games.cc support/memory_storage.cc)
target_include_directories(sparsefeed_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sparsefeed_test_support
  PUBLIC sparsefeed_formats sparsefeed_warnings GTest::gmock GTest::gtest_main)

# sparsefeed_test(NAME SOURCES ... LIBRARIES ...) builds NAME_test and registers its cases.
function(sparsefeed_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE sparsefeed_test_support ${ARG_LIBRARIES})
  # Test bodies gain nothing from the optimizer, which would double their build time.
  target_compile_options(${name}_test PRIVATE -O0)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST)
endfunction()

add_subdirectory(base)
add_subdirectory(chess)
add_subdirectory(clusters)
add_subdirectory(config)
add_subdirectory(expression)
add_subdirectory(features)
add_subdirectory(filter)
add_subdirectory(formats)
add_subdirectory(fuzz)
add_subdirectory(offline)
add_subdirectory(remote)
add_subdirectory(server)
add_subdirectory(storage)
add_subdirectory(stream)
if(SPARSEFEED_BUILD_SERVER)
  add_subdirectory(client)
  add_subdirectory(conformance)
endif()

# The Python tests preload these into the daemon or a client.
add_library(hang_reads MODULE support/hang_reads.cc)
target_link_libraries(hang_reads PRIVATE sparsefeed_warnings ${CMAKE_DL_LIBS})
add_library(system_names MODULE support/system_names.cc)
target_link_libraries(system_names PRIVATE sparsefeed_warnings ${CMAKE_DL_LIBS})
add_library(failing_writes MODULE support/failing_writes.cc)
target_link_libraries(failing_writes PRIVATE sparsefeed_warnings ${CMAKE_DL_LIBS})
