find_package(nlohmann_json REQUIRED)
add_executable(conformance_driver driver.cc)
target_link_libraries(conformance_driver PRIVATE sparsefeed::client sparsefeed_warnings nlohmann_json::nlohmann_json)
target_compile_options(conformance_driver PRIVATE -O0)
