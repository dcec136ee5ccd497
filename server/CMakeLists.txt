find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(Boost 1.74 REQUIRED)

add_executable(sparsefeed
  commands/join.cc
  commands/nnue_install.cc
  commands/serve.cc
  address.cc
  cluster_calls.cc
  frames.cc
  jobs.cc
  main.cc
  position_calls.cc
  private_folder.cc
  requests.cc
  rpc_server.cc)
target_include_directories(sparsefeed PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(sparsefeed PRIVATE SPARSEFEED_VERSION="${PROJECT_VERSION}")
target_link_libraries(sparsefeed PRIVATE
  sparsefeed_cluster_stream sparsefeed_position_stream sparsefeed_proto sparsefeed_warnings
  Boost::headers CLI11::CLI11 PkgConfig::grpc spdlog::spdlog)
add_subdirectory(tools)
install(TARGETS sparsefeed)
