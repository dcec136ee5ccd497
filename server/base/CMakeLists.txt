find_package(spdlog REQUIRED)

server_library(base
  SOURCES
    descriptors.cc
    host.cc
    log.cc
    text.cc
  PUBLIC sparsefeed_base
  PRIVATE Boost::headers nlohmann_json::nlohmann_json spdlog::spdlog)
