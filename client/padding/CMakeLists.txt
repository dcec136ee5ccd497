# The Python client looks for it by its path from the program, here as when installed.
add_library(padding MODULE pad_rows.cc)
target_include_directories(padding PRIVATE ../cpp/src)
target_link_libraries(padding PRIVATE sparsefeed_warnings)
target_link_options(padding PRIVATE LINKER:--as-needed LINKER:--no-undefined)
set_target_properties(padding PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sparsefeed)
install(TARGETS padding DESTINATION lib/sparsefeed)
