find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET GLOBAL grpc++)

file(GLOB protos CONFIGURE_DEPENDS sparsefeed/v1/*.proto)

# Only messages are generated: both ends handle frames themselves, through gRPC's generic calls.
function(generate_messages target protoc_options)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target})
  file(MAKE_DIRECTORY ${folder})
  foreach(proto ${protos})
    cmake_path(GET proto STEM name)
    list(APPEND generated ${folder}/sparsefeed/v1/${name}.pb.cc ${folder}/sparsefeed/v1/${name}.pb.h)
  endforeach()
  add_custom_command(
    OUTPUT ${generated}
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${protoc_options}${folder} ${protos}
    DEPENDS ${protos})
  add_library(${target} STATIC ${generated})
  target_include_directories(${target} SYSTEM PUBLIC ${folder})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf)
endfunction()

generate_messages(sparsefeed_proto "")
# For libraries. Full messages register themselves in the process, and a second copy aborts it.
generate_messages(sparsefeed_proto_lite lite:)
