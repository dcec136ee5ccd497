find_package(Protobuf REQUIRED)

# Only messages are generated: both ends handle frames themselves, through gRPC's generic calls.
function(generate_messages target protoc_options pattern)
  file(GLOB_RECURSE protos CONFIGURE_DEPENDS ${pattern})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target})
  file(MAKE_DIRECTORY ${folder})
  foreach(proto ${protos})
    cmake_path(RELATIVE_PATH proto)
    cmake_path(REMOVE_EXTENSION proto)
    list(APPEND generated ${folder}/${proto}.pb.cc ${folder}/${proto}.pb.h)
  endforeach()
  add_custom_command(
    OUTPUT ${generated}
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${protoc_options}${folder} ${protos}
    DEPENDS ${protos})
  add_library(${target} STATIC ${generated})
  target_include_directories(${target} SYSTEM PUBLIC ${folder})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
endfunction()

generate_messages(sparsefeed_proto "" sparsefeed/*.proto)
generate_messages(sparsefeed_standard_proto "" grpc/*.proto)
if(SPARSEFEED_BUILD_SERVER)
  # For libraries. Full messages register themselves in the process, and a second copy aborts it.
  generate_messages(sparsefeed_proto_lite lite: sparsefeed/*.proto)
endif()
