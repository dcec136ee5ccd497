# Each folder uses only those before it:
#
#   base, settings, service, then transport and admin side by side, then cli
#
# Without SPARSEFEED_BUILD_SERVER, only the libraries that have unit tests are defined. They need no
# gRPC, which the sanitizers could not follow.

find_package(Boost 1.74 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)

# server_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) defines sparsefeed_server_NAME.
function(server_library name)
  sparsefeed_library(server_${name} ${ARGN})
  target_include_directories(sparsefeed_server_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_definitions(sparsefeed_server_${name} PRIVATE SPARSEFEED_VERSION="${PROJECT_VERSION}")
endfunction()

add_subdirectory(base)
add_subdirectory(settings)
add_subdirectory(service)
add_subdirectory(transport)
add_subdirectory(admin)
if(SPARSEFEED_BUILD_SERVER)
  add_subdirectory(cli)
endif()
