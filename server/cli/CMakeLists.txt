find_package(CLI11 REQUIRED)

add_executable(sparsefeed
  nnue/features.cc
  nnue/install.cc
  offline/command_line.cc
  offline/data_commands.cc
  offline/sample.cc
  private_server/cpu_binding.cc
  private_server/join.cc
  private_server/private_folder.cc
  cache.cc
  config.cc
  main.cc
  probe.cc
  remote.cc
  serve.cc
  signals.cc
  token.cc)
target_compile_definitions(sparsefeed PRIVATE SPARSEFEED_VERSION="${PROJECT_VERSION}")
target_link_libraries(sparsefeed PRIVATE
  sparsefeed_client_calls sparsefeed_cluster_stream sparsefeed_offline sparsefeed_server_grpc
  sparsefeed_server_http sparsefeed_warnings Boost::headers CLI11::CLI11 PkgConfig::grpc PkgConfig::xxhash
  ${CMAKE_DL_LIBS})
install(TARGETS sparsefeed)
