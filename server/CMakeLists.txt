find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
# Its CMake package would also need curl and a web server, for parts that we do not use.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

foreach(kind html css js)
  file(READ http/page.${kind} page_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS http/page.${kind})
endforeach()
configure_file(http/page_files.h.in generated/server/http/page_files.h @ONLY)

add_executable(sparsefeed
  commands/config.cc
  commands/join.cc
  commands/nnue_features.cc
  commands/nnue_install.cc
  commands/probe.cc
  commands/remote.cc
  commands/serve.cc
  commands/token.cc
  http/http_server.cc
  http/metrics.cc
  http/page_data.cc
  http/routes.cc
  monitor/monitor.cc
  rpc/accepted_sockets.cc
  rpc/exchange.cc
  rpc/library_logs.cc
  rpc/queries.cc
  rpc/query_reactors.cc
  rpc/reactor.cc
  rpc/rpc_server.cc
  rpc/standard_services.cc
  rpc/stream_reactor.cc
  sharing/handover.cc
  sharing/reader.cc
  sharing/shared_memory.cc
  sharing/slots.cc
  access.cc
  address.cc
  certificates.cc
  cluster_calls.cc
  cpu_binding.cc
  daemon.cc
  datasets.cc
  frames.cc
  jobs.cc
  log.cc
  main.cc
  open_calls.cc
  peer_user.cc
  position_calls.cc
  position_messages.cc
  private_folder.cc
  requests.cc
  secret_files.cc
  settings.cc
  text.cc
  tls.cc
  token_folder.cc
  tokens.cc)
target_include_directories(sparsefeed PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(sparsefeed SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(sparsefeed PRIVATE SPARSEFEED_VERSION="${PROJECT_VERSION}")
target_link_libraries(sparsefeed PRIVATE
  sparsefeed_client_calls sparsefeed_cluster_stream sparsefeed_config sparsefeed_positions
  sparsefeed_proto sparsefeed_standard_proto sparsefeed_warnings
  Boost::headers CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::Crypto OpenSSL::SSL PkgConfig::grpc
  PkgConfig::prometheus PkgConfig::xxhash spdlog::spdlog)
add_subdirectory(tools)
install(TARGETS sparsefeed)
