# Its CMake package would also need curl and a web server, for parts that we do not use.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

foreach(kind html css js)
  file(READ page.${kind} page_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.${kind})
endforeach()
configure_file(page_files.h.in generated/server/admin/page_files.h @ONLY)

# What the HTTP port answers.
server_library(admin
  SOURCES
    metrics.cc
    page_data.cc
    routes.cc
  PUBLIC sparsefeed_server_service
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::prometheus)
target_include_directories(sparsefeed_server_admin SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

if(SPARSEFEED_BUILD_SERVER)
  # The port itself, and a client for it.
  server_library(http
    SOURCES http_server.cc probe.cc
    PUBLIC sparsefeed_server_service
    PRIVATE sparsefeed_server_admin Boost::headers OpenSSL::SSL)
endif()
