find_package(tomlplusplus REQUIRED)

sparsefeed_library(config
  SOURCES filter.cc sources.cc toml_file.cc value.cc
  PUBLIC sparsefeed_formats sparsefeed_stream
  PRIVATE tomlplusplus::tomlplusplus)
