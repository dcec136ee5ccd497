find_package(CLI11 REQUIRED)

add_executable(sparsefeed
  offline/command_line.cc
  offline/data_commands.cc
  offline/dump.cc
  offline/sample.cc
  config.cc
  cpu_binding.cc
  join.cc
  main.cc
  nnue_features.cc
  nnue_install.cc
  private_folder.cc
  probe.cc
  remote.cc
  serve.cc
  token.cc)
target_compile_definitions(sparsefeed PRIVATE SPARSEFEED_VERSION="${PROJECT_VERSION}")
target_link_libraries(sparsefeed PRIVATE
  sparsefeed_client_calls sparsefeed_cluster_stream sparsefeed_offline sparsefeed_server_admin
  sparsefeed_server_grpc sparsefeed_warnings Boost::headers CLI11::CLI11 PkgConfig::grpc PkgConfig::xxhash)
install(TARGETS sparsefeed)
