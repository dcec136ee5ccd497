find_package(nlohmann_json REQUIRED)
# Its CMake package would also need curl and a web server, for parts that we do not use.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

foreach(kind html css js)
  file(READ page.${kind} page_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.${kind})
endforeach()
configure_file(page_files.h.in generated/server/admin/page_files.h @ONLY)

server_library(admin
  SOURCES
    http_server.cc
    metrics.cc
    page_data.cc
    routes.cc
  PUBLIC sparsefeed_server_service
  PRIVATE Boost::headers nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::prometheus)
target_include_directories(sparsefeed_server_admin SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
