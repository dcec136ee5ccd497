find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)

sparsefeed_library(config
  SOURCES filter.cc own_rules.cc size.cc sources.cc text_file.cc toml_file.cc value.cc
  PUBLIC sparsefeed_formats sparsefeed_stream
  PRIVATE CLI11::CLI11)

# toml++ is compiled in from its headers, because the shared library writes 0.98 as
# 0.97999999999999998.
target_include_directories(sparsefeed_config SYSTEM PRIVATE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(toml_file.cc PROPERTIES COMPILE_DEFINITIONS TOML_FLOAT_CHARCONV=1)
