cmake_minimum_required(VERSION 3.25)
project(stream_positions CXX)

if(NOT TARGET sparsefeed::client)
  find_package(sparsefeed REQUIRED)
endif()

add_executable(stream_positions stream_positions.cc)
target_link_libraries(stream_positions PRIVATE sparsefeed::client)
