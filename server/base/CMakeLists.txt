find_package(spdlog REQUIRED)

server_library(base
  SOURCES
    log.cc
    text.cc
  PUBLIC sparsefeed_base
  PRIVATE sparsefeed_config spdlog::spdlog)
