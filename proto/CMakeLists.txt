find_package(Protobuf REQUIRED)

file(GLOB all_protos CONFIGURE_DEPENDS sparsefeed/v1/*.proto)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/sparsefeed/v1)
foreach(proto ${all_protos})
  cmake_path(GET proto STEM name)
  list(APPEND sources ${generated}/${name}.pb.cc)
  list(APPEND headers ${generated}/${name}.pb.h)
endforeach()

# Only messages are generated. The daemon writes its frames itself, through gRPC's generic service.
add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out ${CMAKE_CURRENT_BINARY_DIR} ${all_protos}
  DEPENDS ${all_protos})

add_library(sparsefeed_proto STATIC ${sources} ${headers})
target_include_directories(sparsefeed_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sparsefeed_proto PUBLIC protobuf::libprotobuf)
