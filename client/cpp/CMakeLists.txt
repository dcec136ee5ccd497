find_package(nlohmann_json REQUIRED)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The daemon's own commands take these too. They use no messages, so either kind will do.
add_library(sparsefeed_client_calls STATIC src/call.cc src/credentials.cc)
target_include_directories(sparsefeed_client_calls PUBLIC include)
target_link_libraries(sparsefeed_client_calls PRIVATE sparsefeed_warnings PkgConfig::grpc)

# The drop-in libraries take these objects too, so that each is a single file.
add_library(sparsefeed_client_objects OBJECT
  src/client.cc src/features_file.cc src/frame_reader.cc src/padding.cc src/private_server.cc src/reader.cc
  src/requests.cc src/shared_memory.cc src/state.cc src/waits.cc)
target_include_directories(sparsefeed_client_objects PUBLIC include)
target_link_libraries(sparsefeed_client_objects PRIVATE
  sparsefeed_client_calls sparsefeed_proto_lite sparsefeed_warnings nlohmann_json::nlohmann_json)

add_library(sparsefeed_client SHARED)
add_library(sparsefeed::client ALIAS sparsefeed_client)
target_link_libraries(sparsefeed_client PRIVATE sparsefeed_client_objects)
target_compile_features(sparsefeed_client INTERFACE cxx_std_20)
target_include_directories(sparsefeed_client INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(sparsefeed_client PROPERTIES
  EXPORT_NAME client
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  # The structs in the header may grow, so a new minor version means a rebuild.
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sparsefeed)
write_basic_package_version_file(sparsefeedConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS sparsefeed_client EXPORT sparsefeed)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT sparsefeed NAMESPACE sparsefeed:: FILE sparsefeedConfig.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/sparsefeedConfigVersion.cmake DESTINATION ${package_folder})
